"""Cutting CSV and plain text into cells. What the cells mean is for the caller to say."""

import csv
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from exactformer.errors import InputError, brief

_DELIMITERS = ";\t,"
"""By precedence: beside either of the first two, a comma is part of a number."""
_INDEX_NAMES = ("", "#", "index", "idx", "id", "row", "unnamed: 0")


@dataclass(frozen=True)
class Line:
    number: int
    cells: Sequence[str]

    def error(self, cause: str) -> InputError:
        return InputError(f"line {self.number}: {cause}")


@dataclass(frozen=True)
class Sheet:
    delimiter: str
    lines: Sequence[Line]
    """There is at least one, and none is blank."""


def split(text: str) -> Sheet:
    texts = dict(enumerate(text.split("\n"), 1))
    if declared := re.fullmatch(r"sep=([;\t,|])", texts[1]):  # Excel's convention.
        del texts[1]
    delimiter = declared[1] if declared else _delimiter(texts.values())
    lines = [Line(number, _cells(number, line, delimiter)) for number, line in texts.items()]
    lines = [line for line in lines if line.cells]
    if not lines:
        raise InputError("it is empty")
    margin = min(next(i for i, cell in enumerate(line.cells) if cell) for line in lines)
    return Sheet(delimiter, [Line(line.number, line.cells[margin:]) for line in lines])


def _delimiter(texts: Collection[str]) -> str:
    unquoted = "\n".join(re.sub(r'"[^"]*"', "x", line).strip() for line in texts)
    return next((each for each in _DELIMITERS if each in unquoted), " ")


def _cells(number: int, text: str, delimiter: str) -> list[str]:
    if delimiter != "\t":
        text = text.strip()
    # A cell may hold spaces after its closing quote, which a strict reader refuses.
    text = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text)
    try:
        (row,) = csv.reader([text], delimiter=delimiter, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise InputError(f"line {number}: cannot cut {brief(text)} into cells: {error}") from None
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def without_index(lines: Sequence[Line], data_names: Collection[str] = ()) -> Sequence[Line] | None:
    """The header and the rows without their first column, if the header marks it as an index."""
    header, *rows = lines
    name = header.cells[0].casefold()
    if name not in _INDEX_NAMES or name in data_names or len(header.cells) < 2 or not rows:
        return None
    captions = Line(header.number, header.cells[1:])
    are_captions = counts_columns(captions) or any(cell[:1].isalpha() for cell in captions.cells)
    if not name and not are_captions:
        return None  # It is a row of data, with its first value missing.
    start = 1 if rows[0].cells[0] == "1" else 0
    for count, row in enumerate(rows, start):
        if row.cells[0] != str(count):
            raise row.error(
                f"line {header.number} makes the first column look like an index, but it has "
                f"{brief(row.cells[0])} in place of {count}; fill in, rename or delete the column"
            )
        if len(row.cells) == 1:
            raise row.error("there is nothing after the index")
    return [Line(line.number, line.cells[1:]) for line in lines]


def counts_columns(line: Line) -> bool:
    """Whether the line is 0, 1, 2, …, which pandas writes above columns that have no names."""
    return all(cell == str(column) for column, cell in enumerate(line.cells))
