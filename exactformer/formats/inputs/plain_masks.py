"""A shortcut for masks as programs write them, which have millions of entries.

It makes no Python object for an entry. Whatever it declines is left to the general reader.
"""

import re
from os.path import isfile

import numpy as np

from exactformer.formats.files import read_bytes
from exactformer.formats.npy import MAGIC, read_array
from exactformer.patterns.mask import Matrix

_FIRST_CELL = re.compile(rb"[01]((?:\.0)?[,;\t ])")


def plain_mask(path: str) -> Matrix | None:
    if path == "-" or not isfile(path):  # A pipe could not be read a second time.
        return None
    data = read_bytes(path)
    return _from_array(data) if data.startswith(MAGIC) else _from_lines(data.splitlines())


def _from_array(data: bytes) -> Matrix | None:
    array = read_array(data)
    if array.ndim != 2 or array.shape[0] != array.shape[1] or array.dtype.kind not in "iuf":
        return None
    ones: Matrix = array == 1
    return ones if (ones | (array == 0)).all() else None


def _from_lines(lines: list[bytes]) -> Matrix | None:
    """Each cell is a digit and one same ending, under the header and index of pandas or none."""
    if len(lines) < 4:  # A short header could be a row.
        return None
    counted = b",".join(b"%d" % column for column in range(len(lines) - 1))
    if lines[0] == counted:
        lines = lines[1:]
    elif lines[0] == b"," + counted:
        if not all(line.startswith(b"%d," % row) for row, line in enumerate(lines[1:])):
            return None
        lines = [line.partition(b",")[2] for line in lines[1:]]
    if not (first := _FIRST_CELL.match(lines[0])):
        return None
    n, width = len(lines), len(first[0])
    if len(lines[0]) != n * width - 1:
        return None
    all_zero = ((b"0" + first[1]) * n)[:-1]
    if any(line.replace(b"1", b"0") != all_zero for line in lines):
        return None
    digits = b"".join(line[::width] for line in lines)
    if digits.count(b"1") != sum(line.count(b"1") for line in lines):  # Such as 0.1.
        return None
    return np.asarray(np.frombuffer(digits, np.uint8).reshape(n, n) == ord("1"))
