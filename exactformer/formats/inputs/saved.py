"""Telling what a file of data holds: a NumPy array, JSON, or lines of text."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from exactformer.errors import InputError
from exactformer.formats.files import parse_json, read_bytes
from exactformer.formats.npy import MAGIC, parse_npy

_JSON_START = re.compile(r"\s*(\{|\[(?![A-Z]+\]))")  # [BOS] is a token.
_ZIP_START = b"PK\x03\x04"


@dataclass(frozen=True)
class Text:
    content: str


@dataclass(frozen=True)
class Document:
    """Nested lists, from JSON or from an array. Only an array gives Python floats."""

    data: Any
    is_json: bool


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


def read_saved(path: str) -> Text | Document:
    data, suffix = read_bytes(path), Path(path).suffix.lower()
    if data.startswith(MAGIC):
        return Document(parse_npy(data), is_json=False)
    if data.startswith(_ZIP_START):
        raise InputError("it is an archive, such as .xlsx or .npz; save it as CSV, JSON or .npy")
    if suffix == ".npy":
        raise InputError("it does not start as a .npy file does; write it with numpy.save")
    text = _decoded(data)
    if suffix == ".json" or (suffix not in (".csv", ".tsv") and _JSON_START.match(text)):
        return Document(parse_json(text), is_json=True)
    return Text(text)


def _decoded(data: bytes) -> str:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"line {line}: the byte {data[error.start]:#x} is not {error.encoding.upper()}; "
            "save the file as UTF-8"
        ) from None
    # Files that were joined keep their byte order marks, and DOS ends a file with Ctrl-Z.
    return re.sub(r"\r\n?", "\n", re.sub(r"(?m)^\ufeff+", "", text)).removesuffix("\x1a")
