"""The contextual mapping of Lemma 3 as attention weights, with its windows repaired.

Row 0 is the global token. A row's id is u · row: l_k at first for row k and g_0 for row 0. Phase k
turns l_k into f_k and g_(k−1) into g_k, and a last shift turns each f_j into q_j.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import exactformer as xf
from exactformer import blocks

Point = Sequence[Sequence[Fraction]]
Row = tuple[Any, ...]
Window = tuple[Fraction, Fraction]
MAX_ID_BITS = 1 << 22

proof = xf.Proof(
    "bigbird",
    "A contextual mapping from a star graph (Zaheer et al., arXiv 2007.14062, Appendix A)",
    n=xf.Integer(min=2, max=4096, default=2),
    d=xf.Integer(min=1, max=4096, default=1),
    delta=xf.Rational(
        default=Fraction(1, 2),
        where=lambda delta: delta.numerator == 1 and delta < 1,
        allowed="1/D for an integer D ≥ 2, such as 1/2 or 1/10",
    ),
)


class Shift(NamedTuple):
    name: str
    gain: int
    window: Window


class Ids(NamedTuple):
    """Each indexed by k, as in the paper."""

    l: dict[int, Fraction]
    f: dict[int, Fraction]
    g: dict[int, Fraction]


def place_value(base: Any, i: Any) -> Any:
    """The weight of a row's i-th entry in its id."""
    return base**i


class Grid:
    """The inputs {0, δ, …, 1 − δ}^(n×d), and the numbers that the construction takes from them."""

    def __init__(self, n: int, d: int, delta: Fraction) -> None:
        self.n, self.d, self.delta = n, d, delta
        self.base = base = delta.denominator
        if (2 * n * n + 2 * n) * d * (base - 1).bit_length() > MAX_ID_BITS:
            raise xf.Undecided(f"its ids would pass {MAX_ID_BITS:,} bits; lower n, d or 1/delta")
        self.M: int = base**d
        self.N: int = self.M**n
        self.phases = range(1, n + 1)
        self.levels = [k * delta for k in range(base)]
        self.points = xf.sequences(xf.sequences(self.levels, d), n)
        self.first_point = ((self.levels[0],) * d,) * n
        self.last_point = ((self.levels[-1],) * d,) * n

    @cached_property
    def u(self) -> list[int]:
        return [*(place_value(self.base, i) for i in range(self.d)), self.N]

    def rows(self, P: Point) -> list[Row]:
        """The global token, and then P + E, each row with one more coordinate."""
        return [(*[0] * self.d, 1), *map(self._shifted, range(self.n), map(tuple, P))]

    @cached_property
    def _shifted(self) -> Callable[[int, Row], Row]:
        # The grid has N points, but only n · M different rows.
        return lru_cache(1 << 12)(lambda i, row: (*(x + (i and self.M**i) for x in row), 0))

    def ids(self, P: Point) -> Ids:
        """The ids by the update rules. These choose the windows; claims read the network's ids."""
        start = [Fraction(sum(x * y for x, y in zip(self.u, z, strict=True))) for z in self.rows(P)]
        l, f, g = dict(enumerate(start[1:], 1)), {}, {0: start[0]}
        for k in self.phases:
            f[k] = l[k] + self.M * (g[k - 1] - l[k])
            g[k] = g[k - 1] + self.N * (f[k] - (l[k + 1] if k < self.n else f[1]))
        return Ids(l, f, g)

    @cached_property
    def windows(self) -> dict[str, dict[int, Window]]:
        """The least and greatest l_k, f_k and g_k. Each is monotone in P, so corners give them."""
        corners = zip(
            Ids._fields, self.ids(self.first_point), self.ids(self.last_point), strict=True
        )
        return {name: {k: (min(a[k], b[k]), max(a[k], b[k])) for k in a} for name, a, b in corners}

    @property
    def S(self) -> list[Fraction]:
        return [low for low, _ in self.windows["g"].values()]

    @property
    def T(self) -> list[Fraction]:
        return [high for _, high in self.windows["g"].values()]

    def phase(self, low: Window, high: Window) -> list[Shift]:
        """It is not told which phase it is, so a theorem about one is about each."""
        return [Shift("low", self.M, low), Shift("high", self.N, high)]

    def shifts(self) -> Iterator[Shift]:
        for k in self.phases:
            for shift in self.phase(self.windows["l"][k], self.windows["g"][k - 1]):
                yield shift._replace(name=f"{shift.name}-{k}")
        every_f = self.windows["f"][1][0], self.windows["f"][self.n][1]
        yield Shift("final", self.N**self.n, every_f)

    @property
    def gains(self) -> dict[str, int]:
        return {"δ^-d": self.M, "δ^-nd": self.N, "δ^-n²d": self.N**self.n}

    def star(self) -> list[list[int]]:
        """Definition 1 of the paper."""
        return [list(self.phases), *([0, i] for i in self.phases)]


class Shifter:
    """A network of selective shifts on rows (x, flag)."""

    def __init__(self, grid: Grid, graph: Any) -> None:
        self.net, self.grid, self.graph = xf.Network(), grid, graph
        self.x, flag = self.net.coords(x=grid.d, flag=1)
        self.id = self.net.name("id", self.x.dot(grid.u[:-1]) + grid.u[-1] * flag)

    def shift(self, name: str, gain: int, low: Any, high: Any, *, on_key: bool = False) -> None:
        """Lemma 2: a row with its id in [low, high] gains gain · (largest − smallest id it reads).

        The paper has the bias `on_key`, and not on the query.
        """
        margin, id, first = self.grid.delta / 2, self.id, self.x[0]
        ends = low - margin, high + margin
        if on_key:
            heads = [
                xf.Head(query=id, key=id - b, add={first: id}, gain=signed)
                for b, signed in zip(ends, [gain, -gain], strict=True)
            ]
            self.net.attend(name, *heads, scoring="average-hardmax", pattern=self.graph)
        else:
            blocks.selective_shift(
                self.net, name, id=id, into=first, gain=gain, between=ends, pattern=self.graph
            )


def stack(grid: Grid, shifts: Sequence[Shift], graph: Any = None) -> xf.Network:
    shifter = Shifter(grid, graph or grid.star())
    for name, gain, window in shifts:
        shifter.shift(name, gain, *window)
    return shifter.net


@proof.model
def compact(
    n: int, d: int, delta: Fraction, graph: Any = None, wrong_gain: tuple[str, int] | None = None
) -> xf.Network:
    """One layer for each window. `wrong_gain` gives one layer another gain, for broken twins."""
    grid, gains = Grid(n, d, delta), dict([wrong_gain] if wrong_gain else [])
    return stack(grid, [s._replace(gain=gains.get(s.name, s.gain)) for s in grid.shifts()], graph)


@proof.model
def sweep(n: int, d: int, delta: Fraction, skip_last: bool = False) -> xf.Network:
    """The paper's form: one layer for each multiple of δ in each window."""
    grid = Grid(n, d, delta)
    shifter = Shifter(grid, grid.star())
    for name, gain, (low, high) in grid.shifts():
        v = xf.sweep(low, high - delta if skip_last and name == "final" else high, delta)
        shifter.shift(name, gain, v, v)
    return shifter.net


def ids_of(run: xf.Run, n: int) -> dict[str, dict[int, xf.Real]]:
    """The l_k, f_k and g_k as the network computed them."""
    start, phases = run.input["id"], range(1, n + 1)
    return {
        "l": {k: start[k] for k in phases},
        "f": {k: run[f"low-{k}"]["id"][k] for k in phases},
        "g": {0: start[0]} | {k: run[f"high-{k}"]["id"][0] for k in phases},
    }


def ids_are_distinct(grid: Grid) -> xf.Statement:
    """Definition 2: no two tokens, of one input or of two, end with the same id."""
    return xf.distinct(
        P=grid.points, input=grid.rows, of=lambda run, P: run.output["id"][1:], values=grid.gains
    )


def in_phases(grid: Grid, formula: Any, phases: range, **values: Any) -> xf.Statement:
    """The formula holds of the network's l, f and g, on every input and for each k in `phases`."""
    sizes = {"n": grid.n, "d": grid.d, "delta": grid.delta, "M": grid.M, "N": grid.N}

    def holds(run: xf.Run, P: Point) -> list[Any]:
        ids = ids_of(run, grid.n)
        return [xf.evaluate(formula, k=k, **ids, **sizes, **values) for k in phases]

    return xf.forall(P=grid.points, input=grid.rows, holds=holds, values=values)
