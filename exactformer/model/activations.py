"""What a hidden unit does with its argument."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeAlias

from exactformer.errors import InputError, brief
from exactformer.reals.real import Real, key, try_compare

ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "tanh", "silu", "sigmoid", "identity")


@dataclass(frozen=True, eq=False)
class Piecewise:
    """t ↦ a · t + b, where (a, b) is pieces[i] if i of the knots are at most t. It may jump."""

    knots: tuple[Real, ...]
    pieces: tuple[tuple[Real, Real], ...]

    def __post_init__(self) -> None:
        if len(self.pieces) != len(self.knots) + 1:
            raise InputError(
                f"there must be one more piece than knots, but there are {len(self.pieces)} "
                f"for {len(self.knots)}"
            )
        for low, high in pairwise(self.knots):
            if try_compare(low, high) in (0, 1):  # Knots that hold symbols have no known order.
                raise InputError(f"the knots must increase, but {brief(high)} follows {brief(low)}")

    def __str__(self) -> str:
        return f"piecewise with knots {brief(list(self.knots))}"


Activation: TypeAlias = str | Piecewise


def as_piecewise(knots: Any, pieces: Any) -> Piecewise:
    if not isinstance(knots, list | tuple | range):
        raise InputError(f"knots is a list of numbers, not {brief(knots)}")
    if not isinstance(pieces, list | tuple) or not all(
        isinstance(piece, list | tuple) and len(piece) == 2 for piece in pieces
    ):
        raise InputError(f"pieces is a list of pairs (slope, intercept), not {brief(pieces)}")
    return Piecewise(tuple(map(Real, knots)), tuple((Real(a), Real(b)) for a, b in pieces))


def identity_of(activation: Activation) -> Hashable:
    """Activations with equal identities are the same function."""
    if isinstance(activation, str):
        return activation
    return tuple(key(x) for part in (activation.knots, *activation.pieces) for x in part)
