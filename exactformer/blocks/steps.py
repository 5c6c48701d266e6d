"""Piecewise-linear functions that may jump: exactly, or as ReLUs with a ramp before each knot."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import Any

from exactformer.errors import InputError, brief
from exactformer.model.activations import Piecewise, as_piecewise
from exactformer.model.builder.forms import Form, Linear, Variable, as_form, relu
from exactformer.reals.real import ZERO, Real, is_plain_zero

Hinge = tuple[int, Real, Real]
"""(σ, κ, γ) stands for γ · ReLU(σ · (t − κ)). For either sign σ, the slope grows by γ at κ."""


def piecewise(
    form: Any, *, knots: Sequence[Any], pieces: Sequence[tuple[Any, Any]], ramp: Any = None
) -> Form:
    """φ of each component, for `Network.feedforward`. Piece (a, b) is a·t + b, up to the next knot.

    Without a `ramp` this is `Form.piecewise`. With one it is at most two ReLUs a knot, and two more
    if no piece is constant. They give φ, but for a straight line on each (knot − ramp, knot).
    """
    if ramp is None:
        return as_form(form).piecewise(knots=knots, pieces=pieces)
    φ = as_piecewise(knots, pieces)
    # The hinges point away from one piece, so all vanish on it. A constant one is then just a bias.
    base = next((i for i, (slope, _) in enumerate(φ.pieces) if is_plain_zero(slope)), 0)
    slope, bias = φ.pieces[base]
    straight = [(1, ZERO, slope), (-1, ZERO, -slope)]  # t = ReLU(t) − ReLU(−t)
    hinges = _merged([*straight, *_hinges(φ, Real(ramp), base)])
    return Form(
        combination([(bias, as_form(1)), *((γ, relu(σ * (t - κ))) for σ, κ, γ in hinges)])
        for t in as_form(form)
    )


def combination(terms: Iterable[tuple[Real, Form]]) -> Linear:
    """Σ factor · form over forms of size 1. Unlike `+`, it takes linear time in a wide layer."""
    total: dict[Variable, Real] = {}
    for factor, form in terms:
        for variable, coefficient in form.components[0].items():
            total[variable] = total.get(variable, ZERO) + factor * coefficient
    return total


def _hinges(φ: Piecewise, ramp: Real, base: int) -> Iterator[Hinge]:
    if ramp <= 0:
        raise InputError(f"a ramp must have a positive width, not {brief(ramp)}")
    for left, right in pairwise(φ.knots):
        if right - left < ramp:
            raise InputError(
                f"a ramp of {brief(ramp)} does not fit from {brief(left)} up to {brief(right)}"
            )
    for i, knot in enumerate(φ.knots):
        (a, b), (next_a, next_b) = φ.pieces[i : i + 2]
        start, side = knot - ramp, -1 if i < base else 1
        slope = (next_a * knot + next_b - a * start - b) / ramp
        yield side, start, slope - a
        yield side, knot, next_a - slope


def _merged(hinges: Iterable[Hinge]) -> list[Hinge]:
    """Where one ramp ends and the next starts, one unit does for both. No bend needs no unit."""
    alike = groupby(hinges, lambda hinge: hinge[:2])
    summed = [(σ, κ, sum((γ for *_, γ in group), ZERO)) for (σ, κ), group in alike]
    return [(σ, κ, γ) for σ, κ, γ in summed if not is_plain_zero(γ)]
