"""Why an `eq` or a `ne` would come out the same whatever the network computed."""

import linecache
import re
from collections.abc import Sequence, Set
from itertools import islice
from types import FrameType
from typing import Any

from exactformer.engine.readings import RowSet
from exactformer.engine.run import Run
from exactformer.errors import InputError, brief
from exactformer.model.model import Token, as_token
from exactformer.reals.real import is_number
from exactformer.values import unpacked

_EMPTY_LITERAL = re.compile(r"[(,]\s*(?:\[\]|\(\)|(?:frozen)?set\(\))(?=\s*[,)])")


def pointless_equation(left: Any, right: Any, caller: FrameType) -> str | None:
    left, right = unpacked(left), unpacked(right)
    if all((_is_list(side) or isinstance(side, Set)) and not len(side) for side in (left, right)):
        # eq(failures, []) does test something.
        source = "".join(_lines_of_call(caller))
        if len(_EMPTY_LITERAL.findall(source)) != 1:
            return "both sides of eq are always empty, so it tests nothing"
    return _stranger(left, right) or _stranger(right, left)


def pointless_inequation(left: Any, right: Any, runs: Sequence[Run]) -> str | None:
    readouts = [run._model.readout for run in runs if run._label_was_read]
    labels = [label for readout in readouts if readout for label in readout.labels or ()]
    cause = _never_equal(left, right, labels)
    return cause and f"the sides of ne can never be equal: {cause}"


def _never_equal(left: Any, right: Any, labels: Sequence[Token]) -> str | None:
    left, right = unpacked(left), unpacked(right)
    for one, other in ((left, right), (right, left)):
        # A label that was read is the model's own object.
        if any(one is label for label in labels) and not _is_label(other, labels):
            return f"{brief(other)} is not among the labels {brief(list(labels))}"
        if cause := _stranger(one, other):
            return cause
    if _is_label(left, labels) and _is_label(right, labels):
        return None
    if _is_list(left) and _is_list(right):
        if len(left) != len(right):
            differ = f"their lengths differ, as {len(left)} and {len(right)} do"
            return differ if len(left) and len(right) else None  # ne(witnesses, []) is meant.
        causes = (_never_equal(x, y, labels) for x, y in zip(left, right, strict=True))
        return next(filter(None, causes), None)
    if is_number(left) != is_number(right):
        return f"only one of {brief(left)} and {brief(right)} is a number"
    return None


def _lines_of_call(frame: FrameType) -> list[str]:
    first, last, _, _ = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
    return linecache.getlines(frame.f_code.co_filename)[(first or 1) - 1 : last]


def _stranger(rows: Any, other: Any) -> str | None:
    return rows.stranger(other) if isinstance(rows, RowSet) and isinstance(other, Set) else None


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _is_label(value: Any, labels: Sequence[Token]) -> bool:
    try:
        return bool(labels) and as_token(value) in labels
    except InputError:
        return False
