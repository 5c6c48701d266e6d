"""Reading an attention pattern: lists of neighbours, or a square mask in which 1 means "reads"."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from exactformer.errors import InputError, brief, located
from exactformer.formats.inputs.numerals import (
    number_sheet,
    numbers_of,
    refuse_empty_column,
    require_width,
)
from exactformer.formats.inputs.plain_masks import plain_mask
from exactformer.formats.inputs.saved import Document, Text, name_of, read_saved
from exactformer.formats.inputs.sheets import Line, Sheet, counts_columns, split
from exactformer.formats.nodes import Ledger, Node
from exactformer.model.layers import Attention, Family, Layer
from exactformer.model.model import Model
from exactformer.model.patterns import Pattern, as_pattern
from exactformer.patterns.mask import Mask, Matrix
from exactformer.reals.real import Real, rational

Note = Callable[[str], None]
_CONVENTION = "write 1 where a row reads a column, and 0 where it does not"
_AS_LISTS = 'say what each row reads with {"neighbors": [...]}'


def load_pattern(path: str) -> Pattern:
    with located(name_of(path)):
        saved = read_saved(path)
        if _is_cycle(saved):
            raise InputError("it lists a cycle of patterns, where a single pattern is wanted")
        if isinstance(saved, Document) and isinstance(saved.data, dict):
            return as_pattern(_neighbours(Node(saved.data)))
        return tuple(_mask(saved, None))


def load_cycle(path: str, note: Note) -> tuple[Mask, ...]:
    """One pattern or several. True means "reads" if the whole diagonal is true, with a `note`."""
    with located(name_of(path)):
        if (matrix := plain_mask(path)) is not None:
            return (_as_meant(matrix, note),)
        saved = read_saved(path)
        if isinstance(saved, Document) and isinstance(saved.data, dict):
            return (Mask(_neighbours(Node(saved.data))),)
        if isinstance(saved, Document) and _is_cycle(saved):
            nodes = Node(saved.data, "cycle").items()
            return tuple(node.convert(Mask, _neighbours(node)) for node in nodes)
        return (_mask(saved, note),)


def with_pattern(model: Model, pattern: Pattern) -> Model:
    """The model with this pattern, in place of their own, in all its attention layers."""
    layers = tuple(_with_pattern(layer, pattern) for layer in model.layers)
    if not any(isinstance(layer, Attention) for layer in model.templates):
        raise InputError("the model has no attention layer for a mask to act on")
    return replace(model, layers=layers)


def _with_pattern(layer: Layer, pattern: Pattern) -> Layer:
    if isinstance(layer, Family) and isinstance(layer.first, Attention):
        return replace(layer, first=_masked(layer.first, pattern), cycle=())
    return _masked(layer, pattern) if isinstance(layer, Attention) else layer


def _masked(layer: Attention, pattern: Pattern) -> Attention:
    heads = tuple(replace(head, pattern=None) for head in layer.heads)
    return replace(layer, pattern=pattern, heads=heads)


def _is_cycle(saved: Text | Document) -> bool:
    items = saved.data if isinstance(saved, Document) else None
    return isinstance(items, list) and any(isinstance(item, dict) for item in items)


def _neighbours(node: Node) -> list[list[Any]]:
    return [row.of_type(list) for row in node.fields("neighbors")["neighbors"].items()]


def _mask(saved: Text | Document, note: Note | None) -> Mask:
    if isinstance(saved, Text):
        matrix, in_words = _from_text(saved.content, allow_words=note is not None)
    else:
        matrix, in_words = _from_rows(saved, allow_words=note is not None)
    if note and in_words:
        note("true is taken to mean 'reads', as the whole diagonal is true")
    return _as_meant(matrix, note)


def _from_text(text: str, allow_words: bool) -> tuple[Matrix, bool]:
    named = _without_names(text)
    header, sheet = (None, named) if named else number_sheet(text)
    if header and set(header.cells) <= {"0", "1"}:
        raise header.error("it could be a header, or a row without its first cell; use JSON")
    first, *rest = sheet.lines
    if header is None and len(rest) == len(first.cells) > 2 and counts_columns(first):
        sheet = replace(sheet, lines=rest)  # No mask holds a 2, so this is a header.
    size = len(sheet.lines)
    require_width(sheet.lines, size, f"a mask is square, and this one's height is {size}")
    in_words = allow_words and all(x.cells[i].lower() == "true" for i, x in enumerate(sheet.lines))

    # A mask has millions of cells and few spellings: only lines that bring a new one are parsed.
    spellings: set[str] = set()
    novel = []
    for line in sheet.lines:
        if not spellings.issuperset(line.cells):
            spellings.update(line.cells)
            novel.append(line)
    numerals = [_as_numerals(line, in_words) for line in novel]
    bits: dict[str, bool] = {}
    for line, row in zip(novel, numbers_of(replace(sheet, lines=numerals)), strict=True):
        with located(f"line {line.number}"):
            bits |= {cell: _bit(number, cell) for number, cell in zip(row, line.cells, strict=True)}
    rows = b"".join(bytes(map(bits.__getitem__, line.cells)) for line in sheet.lines)
    return np.frombuffer(rows, bool).reshape(size, size), in_words


def _without_names(text: str) -> Sheet | None:
    """The entries, if a header names the columns and each row starts with the name of one."""
    sheet = split(text)
    header, *rows = sheet.lines
    names = [row.cells[0] for row in rows]
    if not all(names) or all(map(_is_entry, header.cells[1:])) or all(map(_is_entry, names)):
        return None
    columns, size = header.cells[-len(rows) :], len(rows)
    if set(columns).isdisjoint(names) and header.cells[0]:
        return None
    if sorted(names) != sorted(columns) and all(name.isdecimal() for name in names):
        return None  # An index, which is read as in any sheet.
    refuse_empty_column(sheet.lines)
    repeated = len(set(names)) < size
    if len(header.cells) > size + 1 or (names != columns if repeated else {*names} != {*columns}):
        raise header.error(
            f"the columns are {brief(header.cells)}, but the rows are {brief(names)}; "
            "give both the same names, in the same order"
        )
    require_width(rows, size + 1, f"a row has a name and {size} entries")
    place = {name: index for index, name in enumerate(columns, 1)}
    order = range(1, size + 1) if repeated else [place[name] for name in names]
    return replace(sheet, lines=[Line(x.number, [x.cells[i] for i in order]) for x in rows])


def _is_entry(cell: str) -> bool:
    return cell.lower() in ("0", "1", "0.0", "1.0", "true", "false")


def _as_numerals(line: Line, in_words: bool) -> Line:
    words = {"true": "1", "false": "0"} if in_words else {}
    cells = [words.get(cell.lower(), cell) for cell in line.cells]
    for column, cell in enumerate(cells, 1):
        with located(f"line {line.number}, cell {column}"):
            _refuse_words(cell)
    return Line(line.number, cells)


def _from_rows(document: Document, allow_words: bool) -> tuple[Matrix, bool]:
    rows = Node(document.data, "mask").items()
    if any(len(row.of_type(list)) != len(rows) for row in rows) or not rows:
        raise InputError(f"a mask is square and not empty; if this is none, {_AS_LISTS}")
    in_words = allow_words and all(row.data[i] is True for i, row in enumerate(rows))
    plain = {bool} if in_words else {int, float}
    matrix = np.zeros((len(rows), len(rows)), bool)
    for index, row in enumerate(rows):
        is_plain = plain.issuperset(map(type, row.data)) and {0, 1}.issuperset(row.data)
        matrix[index] = row.data if is_plain else [x.convert(_stored_bit) for x in row.items()]
    if document.is_json and not in_words and len(rows) == 2 and (matrix.sum(axis=1) == 1).all():
        raise InputError(f"{document.data} could be a mask or lists of neighbours; {_AS_LISTS}")
    return matrix, in_words


def _stored_bit(value: Any) -> bool:
    _refuse_words(str(value))
    return _bit(Ledger().number(value), value)


def _refuse_words(text: str) -> None:
    if text.lower() in ("true", "false"):
        raise InputError(
            f"{text} is ambiguous, as true means 'reads' to some libraries and 'is hidden' to "
            f"others; {_CONVENTION}"
        )
    if re.fullmatch(r"[-−](inf|infinity|∞)", text.lower()):
        raise _additive(text)


def _bit(number: Real, written: Any) -> bool:
    value = rational(number)
    if value is not None and value < -1:
        raise _additive(written)
    if value is None or value not in (0, 1):
        raise InputError(f"{brief(written)} is neither 0 nor 1; {_CONVENTION}")
    return bool(value == 1)


def _additive(written: Any) -> InputError:
    return InputError(f"{brief(written)} suggests an additive mask, where 0 reads; {_CONVENTION}")


def _as_meant(matrix: Matrix, note: Note | None) -> Mask:
    """Two masks are far more often written with 0 for "reads" than meant as they stand."""
    if not matrix.any():
        raise InputError(f"it is all 0, which could hide every row or none; {_AS_LISTS}")
    if (matrix != np.tri(len(matrix), dtype=bool)).all():
        raise InputError(
            "it is 1 exactly above the diagonal, like a causal mask in which 1 means 'is hidden'; "
            f"swap 0 and 1 if it is that, or else {_AS_LISTS}"
        )
    if note and not matrix.diagonal().any():
        note("1 is taken to mean 'reads', yet the diagonal is all 0; swap 0 and 1 if 1 hides")
    return Mask(matrix)
