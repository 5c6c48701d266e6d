"""Failing closed. Whatever reads a model names the features that it understands, and refuses the
others, those not yet invented included.

A feature is a field of a stored class that is not at its default. If the field chooses by a name,
as an activation does, each name is a feature of its own.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

from exactformer.errors import InputError
from exactformer.reals.syntax import Formula

Feature = tuple[str, str, str]
"""A class, its field, and the name that is chosen, if any."""
_USERS_TEXT = ("name", "bos", "labels")
_FOUND: WeakKeyDictionary[Any, tuple[Feature, ...]] = WeakKeyDictionary()


class Understood:
    def __init__(self, *others: "Understood", **classes: str) -> None:
        """Each class comes with its fields, as in `Norm="epsilon gain kind=layer|rms"`."""
        self._features: set[Feature] = set(chain(*(other._features for other in others)))
        for owner, listed in classes.items():
            for field, _, choices in (each.partition("=") for each in listed.split()):
                self._features.update((owner, field, choice) for choice in choices.split("|"))

    def first_unknown(self, stored: Any) -> str | None:
        if stored not in _FOUND:
            _FOUND[stored] = tuple(dict.fromkeys(_features(stored)))
        for owner, field, choice in _FOUND[stored]:
            if (owner, field, choice) not in self._features:
                if any(owner == each[0] for each in self._features):
                    return f"the {field} {choice}".rstrip()
                return "the" + re.sub("[A-Z]", lambda capital: f" {capital[0].lower()}", owner)
        return None

    def covers(self, stored: Any) -> bool:
        return self.first_unknown(stored) is None

    def require(self, stored: Any, consequence: str) -> None:
        if unknown := self.first_unknown(stored):
            raise InputError(f"{unknown} {consequence}")


def _features(stored: Any) -> Iterator[Feature]:
    for field in fields(stored):
        value, default = getattr(stored, field.name), field.default
        is_named = isinstance(value, str) and field.name not in _USERS_TEXT
        if not is_named and type(value) is type(default) and (value is default or value == ()):
            continue
        place = type(stored).__name__, field.name
        if not is_named:
            yield *place, "formula" if isinstance(value, Formula) else ""
        parts = value.values() if isinstance(value, Mapping) else value
        for part in parts if isinstance(value, Mapping | tuple) else [value]:
            if is_dataclass(part):
                yield from _features(part)
            elif isinstance(part, str) and field.name not in _USERS_TEXT:
                yield *place, part


# These three are closed. A new feature is named by each reader that is right with it, and not here.
FRAME = Understood(
    Model="width layers embedding positions readout coordinates forms bos",
    Affine="weight bias",
    Embedding="tokens kinds",
    PositionFormulas="columns",
    Readout="logits labels at ties=fail|first|last",
)
ROW_LAYERS = Understood(
    FeedForward="name hidden output residual norm activation activation=relu|gelu|gelu-tanh|tanh",
    Piecewise="knots pieces",
    NormLayer="name norm",
    Norm="kind=layer|rms epsilon gain bias columns",
)
PLAIN_ATTENTION = Understood(
    Attention="name heads scale residual norm pattern pattern=full|causal|strictly-causal "
    "scoring=softmax|sparsemax|average-hardmax|leftmost-hardmax|rightmost-hardmax",
    Head="query key value output",
    Window="before after",
)
"""A score is scale · (query · key) of two rows wherever they stand, and a result is an average."""
GRAPH = Understood(FRAME, Graph="name programs steps")
"""Its operations are data, and whatever reads them refuses each that it does not name."""
