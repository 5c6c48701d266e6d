"""Two attention layers stand in for a ReLU network that reads the whole sequence."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from sympy import Eq, symbols

import exactformer as xf
from exactformer.proofs.attention_only.construction import HARDMAX, Anchors, proof

N, B = 3, Fraction(1)


class Unit(NamedTuple):
    """c · ReLU(w·x), which is a term of the output at one position."""

    position: int
    w: tuple[int, ...]
    c: int = 1


# (max(x_0, x_1), |x_1 − x_2|, x_0). On [0, 1]³ no w·x exceeds B in size.
UNITS = [
    Unit(0, (1, -1, 0)),
    Unit(0, (0, 1, 0)),
    Unit(1, (0, 1, -1)),
    Unit(1, (0, -1, 1)),
    Unit(2, (1, 0, 0)),
]


def target(x: Sequence[Fraction]) -> list[Fraction]:
    return [max(x[0], x[1]), abs(x[1] - x[2]), x[0]]


def rows_of(x: Sequence[Any]) -> list[list[Any]]:
    """The embedding that depends on the position: x_k goes in slot k."""
    return [[x[k] if slot == k else 0 for slot in range(N)] + [0] * (2 * N + 4) for k in range(N)]


def anchors_of(heads: int) -> Anchors:
    return Anchors(N, heads, Fraction(0), B)


def gathering(gain: int = N, scoring: str = "softmax") -> tuple[xf.Network, tuple[xf.Form, ...]]:
    net = xf.Network()
    slots, x, e, place, out = net.coords(slots=N, x=N, e=N, place=3, out=1)
    net.positions([{e[k]: 1, place: [1, k, k * k]} for k in range(N)])
    net.attend("gather", query=0, key=0, add={x: slots}, gain=gain, scoring=scoring)
    return net, (x, e, place, out)


def simulation(heads: int, scoring: str, beta: Any, gated: bool) -> xf.Network:
    net, (x, e, place, out) = gathering(scoring=scoring)
    clamps = []
    for unit in UNITS:
        off = B * (place[0] - e[unit.position]) if gated else 0  # Elsewhere z ≤ 0.
        clamps += anchors_of(heads).clamping(x.dot(unit.w) - off, place, out, beta, unit.c)
    net.attend("units", *clamps, scoring=scoring)
    return net


def first_layer(gain: int = N) -> xf.Network:
    return gathering(gain)[0]


@proof.model
def hardmax_network(heads: int, gated: bool = True) -> xf.Network:
    return simulation(heads, HARDMAX, 1, gated)


@proof.model
def softmax_network(heads: int, g: Fraction, gated: bool = True) -> xf.Network:
    return simulation(heads, "softmax", g / anchors_of(heads).h ** 2, gated)


@proof.claim(first_layer)
def first_layer_gathers() -> xf.Statement:
    """For all real x_0, x_1 and x_2, one uniform head gives each token all three."""
    x = symbols(f"x_:{N}")
    held = {(k, i): symbols(f"row_{k}_slot_{i}") for k in range(N) for i in range(N)}
    return xf.theorem(
        input=rows_of(x),
        reads=lambda run: {symbol: run.output["x"][k][i] for (k, i), symbol in held.items()},
        shows=[Eq(symbol, x[i]) for (_, i), symbol in held.items()],
    )


first_layer_gathers.broken_by(gain=1)


def within_bounds(heads: int, excess: Any) -> xf.Statement:
    sizes = [sum(abs(unit.c) for unit in UNITS if unit.position == i) for i in range(N)]
    bounds = [anchors_of(heads).h / 2 * size + excess * sum(sizes) for size in sizes]

    def holds(run: xf.Run, x: Sequence[Fraction]) -> Iterator[Any]:
        for i, wanted in enumerate(target(x)):
            error = abs(run.output["out"][i] - wanted)
            yield xf.le(error, bounds[i], about=f"the error at position {i}")

    fifths = [Fraction(j, 5) for j in range(6)]
    return xf.forall(
        x=xf.sequences(fifths, N), input=rows_of, holds=holds, values={"bounds": bounds}
    )


@proof.claim(hardmax_network, defaults={"heads": 4})
def hardmax_simulates_relus(heads: int) -> xf.Statement:
    """On {0, 1/5, …, 1}³, two hardmax layers give (max(x_0, x_1), |x_1 − x_2|, x_0) to within h/2
    for each ReLU of the position."""
    return within_bounds(heads, 0)


hardmax_simulates_relus.broken_by(gated=False, at={"heads": 1})


@proof.claim(softmax_network, defaults={"heads": 4, "g": 8})
def softmax_simulates_relus(heads: int, g: Fraction) -> xf.Statement:
    """On {0, 1/5, …, 1}³, two softmax layers keep to the hardmax's bound plus H·h·τ for each of the
    5 ReLUs."""
    return within_bounds(heads, anchors_of(heads).softmax_excess(g))


softmax_simulates_relus.broken_by(gated=False, at={"heads": 1})
