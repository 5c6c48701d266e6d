"""A NumPy .npy file. Nothing is unpickled, and the header is not trusted."""

import io
import warnings
from math import prod
from tokenize import TokenError
from typing import Any

import numpy as np

from exactformer.errors import InputError, brief
from exactformer.reals.machine import require_unflushed

MAGIC = b"\x93NUMPY"
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
    (3, 0): np.lib.format.read_array_header_2_0,  # It differs only in the names of fields.
}


def parse_npy(data: bytes) -> Any:
    return read_array(data).tolist()


def read_array(data: bytes) -> Any:
    """A vector or a matrix of bools, integers, floats or strings."""
    stream = io.BytesIO(data)
    shape, by_column, dtype = _header(stream)
    if dtype.kind not in "biufU":
        held = "pickled objects, which are never loaded" if dtype.hasobject else brief(dtype)
        raise InputError(f"it holds {held}; save an array of real numbers or of str")
    if len(shape) not in (1, 2) or min(shape) < 1 or not dtype.itemsize:
        raise InputError(f"its shape is {brief(shape)}; save one non-empty vector or matrix")
    body = data[stream.tell() :]
    if len(body) != prod(shape) * dtype.itemsize:
        raise InputError(
            f"its header promises {dtype} in the shape {brief(shape)}, "
            f"which is not the {len(body):,} bytes that follow"
        )
    if dtype.kind == "U" and np.frombuffer(body, f"{dtype.byteorder}u4").max() > 0x10FFFF:
        raise InputError("its strings are not Unicode")
    array = np.frombuffer(body, dtype).reshape(shape, order="F" if by_column else "C")
    if dtype.kind == "f":
        require_unflushed(array)
    return array


def _header(stream: io.BytesIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # An old header is no fault of the data.
            shape, by_column, dtype = _HEADER_READERS[np.lib.format.read_magic(stream)](stream)
    except (ValueError, LookupError, TypeError, SyntaxError, TokenError, RecursionError):
        raise InputError("its .npy header is damaged, or is not that of a plain array") from None
    return tuple(map(int, shape)), by_column, dtype
