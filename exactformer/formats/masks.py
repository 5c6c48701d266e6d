"""Reading an attention pattern: lists of neighbours, or a square mask in which 1 means "reads"."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from exactformer.arithmetic.real import Real, rational
from exactformer.errors import InputError, brief, located
from exactformer.formats.nodes import Node
from exactformer.formats.numerals import number_sheet, numbers_of, require_width, stored_number
from exactformer.formats.saved import Document, Text, name_of, read_saved
from exactformer.formats.sheets import counts_columns
from exactformer.model.layers import Attention, Family, Layer
from exactformer.model.model import Model
from exactformer.model.patterns import Pattern, as_pattern

Mask = Sequence[Sequence[bool]]
_CONVENTION = "write 1 where a row reads a column, and 0 where it does not"
_AS_LISTS = 'say what each row reads with {"neighbors": [...]}'


def load_pattern(path: str) -> Pattern:
    with located(name_of(path)):
        saved = read_saved(path)
        if isinstance(saved, Document) and isinstance(saved.data, dict):
            rows = Node(saved.data).fields("neighbors")["neighbors"].items()
            return as_pattern([row.of_type(list) for row in rows])
        mask = _from_text(saved.content) if isinstance(saved, Text) else _from_rows(saved)
        _refuse_other_conventions(mask)
        return as_pattern([[j for j, reads in enumerate(row) if reads] for row in mask])


def with_pattern(model: Model, pattern: Pattern) -> Model:
    """The model with this pattern, in place of their own, in all its attention layers."""
    layers = tuple(_with_pattern(layer, pattern) for layer in model.layers)
    if not any(isinstance(x.first if isinstance(x, Family) else x, Attention) for x in layers):
        raise InputError("the model has no attention layer for a mask to act on")
    return replace(model, layers=layers)


def _with_pattern(layer: Layer, pattern: Pattern) -> Layer:
    if isinstance(layer, Family) and isinstance(layer.first, Attention):
        return replace(layer, first=replace(layer.first, pattern=pattern), cycle=())
    return replace(layer, pattern=pattern) if isinstance(layer, Attention) else layer


def _from_text(text: str) -> Mask:
    header, sheet = number_sheet(text)
    if header and set(header.cells) <= {"0", "1"}:
        raise header.error("it could be a header, or a row without its first cell; use JSON")
    first, *rest = sheet.lines
    if header is None and len(rest) == len(first.cells) > 2 and counts_columns(first):
        sheet = replace(sheet, lines=rest)  # No mask holds a 2, so this is a header.
    for line in sheet.lines:
        for column, cell in enumerate(line.cells, 1):
            with located(f"line {line.number}, cell {column}"):
                _refuse_words(cell)
    size = len(sheet.lines)
    require_width(sheet.lines, size, f"a mask is square, and this one's height is {size}")
    mask = []
    for line, row in zip(sheet.lines, numbers_of(sheet), strict=True):
        with located(f"line {line.number}"):
            mask.append([_bit(number, cell) for number, cell in zip(row, line.cells, strict=True)])
    return mask


def _from_rows(document: Document) -> Mask:
    rows = Node(document.data, "mask").items()
    if any(isinstance(row.data, dict) for row in rows):
        raise InputError("it lists a cycle of patterns, where a single pattern is wanted")
    if any(len(row.items()) != len(rows) for row in rows) or not rows:
        raise InputError(f"a mask is square and not empty; if this is none, {_AS_LISTS}")
    mask = [[entry.convert(_stored_bit) for entry in row.items()] for row in rows]
    if document.is_json and len(mask) == 2 and all(row[0] != row[1] for row in mask):
        raise InputError(f"{document.data} could be a mask or lists of neighbours; {_AS_LISTS}")
    return mask


def _stored_bit(value: Any) -> bool:
    _refuse_words(str(value))
    return _bit(stored_number(value), value)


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


def _refuse_other_conventions(mask: Mask) -> None:
    """Two masks are far more often written with 0 for "reads" than meant as they stand."""
    if not any(map(any, mask)):
        raise InputError(f"it is all 0, which could hide every row or none; {_AS_LISTS}")
    if all(entry == (j > i) for i, row in enumerate(mask) for j, entry in enumerate(row)):
        raise InputError(
            "it is 1 exactly above the diagonal, like a causal mask in which 1 means 'is hidden'; "
            f"swap 0 and 1 if it is that, or else {_AS_LISTS}"
        )
