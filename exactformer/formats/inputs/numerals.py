"""The numbers in a sheet, and its header. A cell with two readings is refused, never guessed."""

import re
from collections.abc import Collection, Sequence

from exactformer.errors import InputError, brief, located
from exactformer.formats.inputs.sheets import Line, Sheet, split, without_index
from exactformer.formats.nodes import Ledger
from exactformer.model.layers import Vector
from exactformer.reals.real import spelled

_DECIMAL = re.compile(r"[-+−]?[0-9]*([.,])[0-9]+(?:[eE][-+−]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_NAME = re.compile(r"[^\W\d][\w .:\[\]-]*(?: \(.*\))?")
_NOT_NAMES = {
    "pi", "π", "nan", "nat", "na", "n.a.", "null", "none", "missing",
    "inf", "infinity", "true", "false",
}  # fmt: skip
_MONTH_AND_NUMBER = re.compile(
    r"(jan|ene|gen|f[eé][bv]|m[aä]r|mrz|a[pbv]r|ma[yig]|mei|ju[nli]|giu|lug|aug|ao[uû]|ago|se[pt]"
    r"|o[ckt]t|nov|d[eéi][cz])[^\W\d_]*\.?[-. ][0-9]+",
    re.IGNORECASE,
)
# The grammar of numbers would read each of these, though it is unlikely to be a formula.
_LOOKALIKES = {
    "a date": re.compile(r"[0-9]+([-/])[0-9]+\1[0-9]+|[0-9]+-[0-9]+"),
    "a negative number": re.compile(r"\([0-9.,]+\)"),
    "two numbers": re.compile(r".*[\w)]\s+[-+−][\w.].*"),
}


def number_sheet(text: str, names: Collection[str] = ()) -> tuple[Line | None, Sheet]:
    """The header, if there is one, and the lines below it, without comments or an index."""
    sheet = split(re.sub(r"(?m)^#(?: (.*))?$", lambda found: _uncommented(found[1], names), text))
    refuse_empty_column(sheet.lines)
    indexed = without_index(sheet.lines, names)
    first, *rest = indexed or sheet.lines
    for cell in first.cells:
        if _MONTH_AND_NUMBER.fullmatch(cell) and cell.casefold() not in names:
            raise first.error(
                f"{brief(cell)} could be a heading, or a number that a spreadsheet turned into a "
                "date; rename it, or write the number again"
            )
    if not indexed and not all(_is_name(cell) for cell in first.cells):
        return None, sheet
    if not rest:
        raise first.error(f"{brief(first.cells)} looks like a header, and no numbers follow it")
    if len(first.cells) != len(rest[0].cells):
        raise first.error(
            f"{brief(first.cells)} is neither numbers nor a name for each of the "
            f"{len(rest[0].cells)} cells of line {rest[0].number}; start a comment with '# '"
        )
    return first, Sheet(sheet.delimiter, rest)


def refuse_empty_column(lines: Sequence[Line]) -> None:
    """Under a heading or not. A line's trailing empty cells have been dropped."""
    first, *rest = lines
    for column, heading in enumerate(first.cells if rest else ()):
        is_empty = not any("".join(line.cells[column : column + 1]) for line in rest)
        if is_empty and (not heading or len(rest) > 1):
            raise first.error(f"column {column + 1} is empty; delete it, or fill it in")


def _uncommented(comment: str | None, names: Collection[str]) -> str:
    """NumPy writes a header as a comment, and it may give the columns another order."""
    words = re.findall(r"[^\s,;]+", (comment or "").casefold())
    return comment if comment and len(words) > 1 and set(words) == set(names) else ""


def _is_name(cell: str) -> bool:
    if cell[:1].isnumeric():  # Such as ½, which counts as a word character.
        return False
    return (
        bool(_NAME.fullmatch(cell)) and cell.casefold() not in _NOT_NAMES and spelled(cell) is None
    )


def numbers_of(sheet: Sheet) -> list[Vector]:
    marks = {
        found[1]
        for line in sheet.lines
        for cell in line.cells
        if (found := _DECIMAL.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell)
    }
    # Semicolons are the custom where a point separates thousands, so there it proves nothing.
    if not marks and sheet.delimiter != ";":
        marks = {"."}
    ledger = Ledger()
    return [_row(line, marks, ledger) for line in sheet.lines]


def _row(line: Line, decimal_marks: set[str], ledger: Ledger) -> Vector:
    row = []
    for column, cell in enumerate(line.cells, 1):
        with located(f"line {line.number}, cell {column}"):
            row.append(ledger.number(_numeral(cell, decimal_marks)))
    return tuple(row)


def _numeral(cell: str, decimal_marks: set[str]) -> str:
    if not cell:
        raise InputError("it is empty; write 0 if that is meant")
    for meaning, shape in _LOOKALIKES.items():
        if shape.fullmatch(cell):
            raise InputError(f"{brief(cell)} could be a formula or {meaning}; write its value")
    if not (decimal := _DECIMAL.fullmatch(cell)):
        return cell
    mark = decimal[1]
    if _MAYBE_THOUSANDS.fullmatch(cell) and decimal_marks != {mark}:
        raise InputError(
            f"in {cell!r} the {mark!r} could mark decimals or thousands; "
            f"write {cell.replace(',', '.')}0 or {cell.replace(mark, '')}"
        )
    return cell.replace(",", ".")


def require_width(lines: Sequence[Line], width: int, why: str) -> None:
    for line in lines:
        if len(line.cells) != width:
            hint = (
                "; an index column needs a header, and decimal commas need semicolons or quotes"
                if len(line.cells) > width
                else ""
            )
            raise line.error(f"{why}, but the cells are {brief(line.cells)}{hint}")
