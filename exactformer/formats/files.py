"""Reading JSON without rounding a digit, and writing files without ever leaving half of one."""

import json
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from exactformer.errors import InputError, brief
from exactformer.model.model import Token, as_token
from exactformer.values import copied

MAX_INTEGER_DIGITS = 4000  # Python's int refuses a few more.
MAX_FILE_BYTES = 1 << 28
MAX_JSON_NESTING = 64


@dataclass(frozen=True)
class Numeral:
    """A JSON number as it was written. It is parsed later, where an error can name its place."""

    text: str

    def __repr__(self) -> str:
        return self.text


def stored_token(data: Any) -> Token:
    """A decimal names the float nearest to it, as it does in Python."""
    return as_token(copied(data, lambda x: float(x.text) if isinstance(x, Numeral) else x))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Read a file, or standard input for "-". Errors leave it to the caller to name the file."""
    try:
        if path == "-":
            return _read_within_limit(sys.stdin.buffer, 0)
        with Path(path).open("rb") as stream:
            return _read_within_limit(stream, os.fstat(stream.fileno()).st_size)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}") from None


def _read_within_limit(stream: BinaryIO, stated_size: int) -> bytes:
    # A pipe states no size, and may never end.
    if (
        stated_size > MAX_FILE_BYTES
        or len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES
    ):
        raise InputError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit")
    return data


def read_json(path: str | os.PathLike[str], nesting: int = MAX_JSON_NESTING) -> Any:
    return parse_json(read_bytes(path), nesting)


def parse_json(data: bytes | str, nesting: int = MAX_JSON_NESTING) -> Any:
    too_deep = f"its lists are nested too deeply: the limit is {nesting} levels"
    try:
        document = json.loads(
            data,
            parse_float=Numeral,
            parse_constant=Numeral,
            parse_int=lambda text: int(text) if len(text) <= MAX_INTEGER_DIGITS else Numeral(text),
            object_pairs_hook=_without_repeats,
        )
    except UnicodeDecodeError:
        raise InputError("it is not JSON: it is not even text in UTF-8") from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(too_deep) from None
    level = [document]
    for _ in range(nesting + 1):
        level = [part for part in level if isinstance(part, dict | list)]
        if not level:
            return document
        level = [x for part in level for x in (part.values() if isinstance(part, dict) else part)]
    raise InputError(too_deep)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, value in pairs:
        if name in result:
            raise InputError(f"the key {brief(name)} appears twice in one object")
        result[name] = value
    return result


def json_text(value: Any, indent: str = "") -> str:
    """Indented JSON in which a short list, such as a matrix's row, stays on one line."""
    flat = json.dumps(value, ensure_ascii=False, default=float)
    items = value.values() if isinstance(value, dict) else value
    if not isinstance(value, dict | list) or len(flat) + len(indent) <= 88:
        return flat
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in items):
        return flat
    inner = indent + "  "
    lines = [json_text(item, inner) for item in items]
    if isinstance(value, dict):
        lines = [f"{json_text(name)}: {line}" for name, line in zip(value, lines, strict=True)]
    return f"{flat[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{flat[-1]}"


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
            target.write_bytes(data)
            return
        target = target.resolve()
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".exactformer-") as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(data)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
