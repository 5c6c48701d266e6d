"""Why an `eq` or a `ne` would come out the same whatever the network computed."""

from collections.abc import Sequence, Set
from typing import Any

from exactformer.arithmetic.real import is_number
from exactformer.engine.readings import RowSet
from exactformer.engine.run import Run
from exactformer.errors import InputError, brief
from exactformer.model.model import Token, as_token
from exactformer.values import unpacked


def pointless_equation(left: Any, right: Any) -> str | None:
    left, right = unpacked(left), unpacked(right)
    if _is_list(left) and _is_list(right) and not len(left) and not len(right):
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
            return f"their lengths differ, as {len(left)} and {len(right)} do"
        causes = (_never_equal(x, y, labels) for x, y in zip(left, right, strict=True))
        return next(filter(None, causes), None)
    if is_number(left) != is_number(right):
        return f"only one of {brief(left)} and {brief(right)} is a number"
    return None


def _stranger(rows: Any, other: Any) -> str | None:
    return rows.stranger(other) if isinstance(rows, RowSet) and isinstance(other, Set) else None


def _is_list(value: Any) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _is_label(value: Any, labels: Sequence[Token]) -> bool:
    try:
        return bool(labels) and as_token(value) in labels
    except InputError:
        return False
