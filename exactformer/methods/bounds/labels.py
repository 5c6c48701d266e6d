"""Which label a claim's conditions ask for. They are stated with each in turn."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from exactformer.claims.conditions import stated_by
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.model.model import Token


class _Labelled:
    """Stands for a run with a given label, and notes what is read of it."""

    def __init__(self, label: Token, read: set[str]) -> None:
        self._label, self._read = label, read

    def __getattribute__(self, name: str) -> Any:
        held = object.__getattribute__(self, "__dict__")
        held["_read"].add(name)
        if name != "label":
            raise AttributeError(name)
        return held["_label"]

    def __getitem__(self, stage: Any) -> Any:
        return self.stages


def right_label(
    labels: Sequence[Token], holds: Callable[..., Any], case: Mapping[str, Any]
) -> list[Token]:
    """The one label with which the conditions hold. None is needed if they do not read it."""
    right, read = [], set[str]()
    for label in labels:
        try:
            conditions = stated_by(partial(holds, _Labelled(label, read), **case), [])
            right += [label] if all(each.violation() is None for each in conditions) else []
        except Exception:
            read.add("an error")
    if read - {"label"} or (read and len(right) > 1):
        raise DoesNotFit("holds must read run.label alone, and allow one label")
    if not right:
        return [tuple(labels)]  # That is surely none of them.
    return right if read else []
