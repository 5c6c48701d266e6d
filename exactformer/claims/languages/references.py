"""A reference says which label is right on a word. Each is read a token at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import reduce
from inspect import signature
from typing import Any

from exactformer.claims.conditions import as_operand
from exactformer.errors import InputError, brief
from exactformer.model.model import Token
from exactformer.values import ATOMS, plain

ACCEPT, REJECT = "accept", "reject"


class Reference(ABC):
    start: Any
    """The state before the first token. A BOS is not read."""
    labels: Sequence[Token] = ()
    """Those that the model's readout must have."""

    @abstractmethod
    def step(self, state: Any, token: Token) -> Any: ...

    @abstractmethod
    def answer(self, state: Any) -> Any:
        """The right label, as an operand of a condition. None allows anything."""

    @abstractmethod
    def require_alphabet(self, alphabet: Sequence[Token]) -> None:
        """Raises `InputError` unless it is a reference for words over these tokens."""

    @abstractmethod
    def __str__(self) -> str:
        """What the model's answer is claimed to be."""

    def key(self, state: Any) -> Hashable:
        """States with equal keys have the same future."""
        hashable: Hashable = state
        return hashable

    @property
    def functions(self) -> list[Any]:
        """The user's own."""
        return []

    def answer_on(self, word: Iterable[Token]) -> Any:
        return self.answer(reduce(self.step, word, self.start))


@dataclass(frozen=True, eq=False)
class Automaton(Reference):
    start: Any
    next_state: Callable[[Any, Token], Any]
    label: Callable[[Any], Any]

    def step(self, state: Any, token: Token) -> Any:
        return plain(self.next_state(state, token))

    def answer(self, state: Any) -> Any:
        label = self.label(state)
        return None if label is None else as_operand(label)

    def require_alphabet(self, alphabet: Sequence[Token]) -> None:
        """Its functions are given whatever tokens there are."""

    def key(self, state: Any) -> Hashable:
        return _by_value(state)

    @property
    def functions(self) -> list[Any]:
        return [self.next_state, self.label]

    def __str__(self) -> str:
        return "that of the reference automaton"


def automaton(
    *, start: Any, step: Callable[[Any, Any], Any], answer: Callable[[Any], Any]
) -> Reference:
    """A reference for `every_length`. `step(state, token)` is the next state, and `answer(state)`
    the label that is right there, or None for any. A state is a value that cannot be changed."""
    _require_function("step", step, "state", "token")
    _require_function("answer", answer, "state")
    _by_value(start)
    return Automaton(plain(start), step, answer)


def _require_function(name: str, function: Any, *arguments: str) -> None:
    try:
        with suppress(ValueError):  # A built-in may have no signature.
            signature(function).bind(*arguments)
    except TypeError:
        raise InputError(f"{name} must be a function that takes ({', '.join(arguments)})") from None


def _by_value(state: Any) -> Hashable:
    """All that a function could see of a state. A state that is changed in place would look like
    one that never changes, and Python takes True for 1."""
    kind: Any = type(state)
    if kind in (int, str) or state is None:
        plain_value: Hashable = state
        return plain_value
    if isinstance(state, tuple):
        return kind, *map(_by_value, state)
    if kind is frozenset:
        return frozenset(map(_by_value, state))
    if kind in ATOMS or isinstance(state, int | Fraction | Enum):
        return kind, state
    if is_dataclass(state) and kind.__dataclass_params__.frozen:
        return kind, tuple(_by_value(getattr(state, field.name)) for field in fields(state))
    if plain(state) is not state:
        return _by_value(plain(state))
    raise InputError(
        "a state is made of numbers, strings, None, tuples, frozensets and frozen dataclasses, "
        f"unlike {brief(state)}"
    )
