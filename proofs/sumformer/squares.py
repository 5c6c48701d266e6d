"""A whole ReLU network for f_i = Σ_(j≠i) x_j² on [0, 1]ⁿ, with φ approximated by chords."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from sympy import Rational, symbols

import exactformer as xf
from exactformer.proofs.sumformer.construction import proof


@proof.model
def other_squares(n: int, pieces: int, own: int = 1) -> xf.Network:
    net = xf.Network()
    x, s, y = net.coords(x=1, s=1, y=1)
    bends = [2 * xf.relu(x - Fraction(j, pieces)) for j in range(1, pieces)]
    net.feedforward("phi", add={s: sum(bends, xf.relu(x)) / pieces})
    net.attend("sum", query=0, key=0, add={y: n * s}, scoring="softmax")
    net.feedforward("psi", add={y: -own * xf.relu(s)})
    return net


@proof.claim(lambda pieces: other_squares(1, pieces))
def chords(pieces: int, parts: int = 4) -> xf.Statement:
    """For every x in [0, 1], the first layer's s lies above x² by at most 1/(4·pieces²)."""
    x, s = symbols("x s")
    return xf.theorem(
        given=[x >= 0, x <= 1],
        input=[[x, 0, 0]],
        reads=lambda run: {s: run["phi"]["s"][0]},
        shows=[x**2 <= s, s <= x**2 + Rational(1, parts * pieces**2)],
    )


chords.broken_by(parts=8)


@proof.claim(other_squares)
def relu_network(n: int, pieces: int) -> xf.Statement:
    """On the ends and midpoints of the pieces, 0 ≤ y_i − f_i ≤ (n − 1)/(4·pieces²).

    The error is exactly 1/(4·pieces²) for each other token at a midpoint, so both ends are met.
    """
    unit = Fraction(1, 4 * pieces**2)

    def holds(run: xf.Run, k: Sequence[int]) -> Iterator[Any]:
        for i, y in enumerate(run.output["y"]):
            others = [*k[:i], *k[i + 1 :]]
            error = y - unit * sum(each * each for each in others)
            yield xf.le(0, error, (n - 1) * unit, about="the bound")
            yield xf.eq(error, unit * sum(each % 2 for each in others), about="the exact error")

    return xf.forall(
        k=xf.sequences(range(2 * pieces + 1), n),
        input=lambda k: [[Fraction(each, 2 * pieces), 0, 0] for each in k],
        holds=holds,
        values={"bound": (n - 1) * unit},
    )


relu_network.broken_by(own=0)
