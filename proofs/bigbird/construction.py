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
    """Up to g_(n−1), since no window depends on g_n."""


def place_value(base: Any, i: Any) -> Any:
    """The weight of a row's i-th entry in its id."""
    return base**i


class Grid:
    """The inputs {0, δ, …, 1 − δ}^(n×d), and the numbers that the construction takes from them.

    In a theorem n and δ are unknowns, and then only what lists the inputs cannot be had.
    """

    def __init__(self, n: int, d: int, delta: Fraction) -> None:
        self.n, self.d, self.delta = n, d, delta
        self.base = base = 1 // delta
        is_fixed = isinstance(n, int) and isinstance(base, int)
        if is_fixed and (2 * n * n + 2 * n) * d * (base - 1).bit_length() > MAX_ID_BITS:
            raise xf.Undecided(f"its ids would pass {MAX_ID_BITS:,} bits; lower n, d or 1/delta")
        self.M: int = base**d
        self.N: int = self.M**n
        self.tokens = xf.Range(1, n + 1)
        self.global_token = (*[0] * d, 1)

    @property
    def phases(self) -> range:
        return range(1, self.n + 1)

    @cached_property
    def levels(self) -> list[Fraction]:
        return [k * self.delta for k in range(self.base)]

    @cached_property
    def points(self) -> Any:
        return xf.sequences(xf.sequences(self.levels, self.d), self.n)

    @property
    def first_point(self) -> tuple[Row, ...]:
        return ((self.levels[0],) * self.d,) * self.n

    @property
    def last_point(self) -> tuple[Row, ...]:
        return ((self.levels[-1],) * self.d,) * self.n

    @cached_property
    def u(self) -> list[int]:
        return [*(place_value(self.base, i) for i in range(self.d)), self.N]

    def row(self, k: int, entries: Sequence[Any]) -> Row:
        """Row k of P + E, with one more coordinate."""
        offset = (k > 1) * self.M ** (k - 1)
        return (*(x + offset for x in entries), 0)

    def rows(self, P: Point) -> list[Row]:
        return [self.global_token, *map(self._remembered_row, self.phases, map(tuple, P))]

    @cached_property
    def _remembered_row(self) -> Callable[[int, Row], Row]:
        # The grid has N points, but only n · M different rows.
        return lru_cache(1 << 12)(self.row)

    def _ids_at(self, level: Fraction) -> Ids:
        """By the update rules, where all of P is at one level. Claims read the network's ids."""

        def id(row: Row) -> Any:
            return sum(x * y for x, y in zip(self.u, row, strict=True))

        def low(k: int, before: Fraction) -> Any:
            return l[k] + self.M * (before - l[k])

        l = self.tokens.map(lambda k: id(self.row(k, [level] * self.d)))
        g = xf.Range(1, self.n).accumulate(
            lambda k, before: before + self.N * (low(k, before) - l[k + 1]), id(self.global_token)
        )
        return Ids(l, self.tokens.map(lambda k: low(k, g[k - 1])), g)

    @cached_property
    def _corners(self) -> tuple[Ids, Ids]:
        return self._ids_at(0 * self.delta), self._ids_at((self.base - 1) * self.delta)

    @cached_property
    def windows(self) -> dict[str, dict[int, Window]]:
        """The least and greatest l_k, f_k and g_k. l grows with P, and f and g fall."""
        first, last = self._corners
        return {
            "l": self.tokens.map(lambda k: (first.l[k], last.l[k])),
            "f": self.tokens.map(lambda k: (last.f[k], first.f[k])),
            "g": xf.Range(self.n).map(lambda k: (last.g[k], first.g[k])),
        }

    def _global_ids(self, ids: Ids) -> list[Fraction]:
        """In the last phase f_1 is the least id."""
        return [*ids.g.values(), ids.g[self.n - 1] + self.N * (ids.f[self.n] - ids.f[1])]

    @property
    def S(self) -> list[Fraction]:
        return self._global_ids(self._corners[1])

    @property
    def T(self) -> list[Fraction]:
        return self._global_ids(self._corners[0])

    def phase(self, low: Window, high: Window) -> list[Shift]:
        """It is not told which phase it is, so a theorem about one is about each."""
        return [Shift("low", self.M, low), Shift("high", self.N, high)]

    def shifts_of(self, k: int) -> list[Shift]:
        return self.phase(self.windows["l"][k], self.windows["g"][k - 1])

    @property
    def final(self) -> Shift:
        every_f = self.windows["f"][1][0], self.windows["f"][self.n][1]
        return Shift("final", self.N**self.n, every_f)

    def shifts(self) -> Iterator[Shift]:
        for k in self.phases:
            yield from (shift._replace(name=f"{shift.name}-{k}") for shift in self.shifts_of(k))
        yield self.final

    @property
    def gains(self) -> dict[str, int]:
        return {"δ^-d": self.M, "δ^-nd": self.N, "δ^-n²d": self.N**self.n}

    def star(self) -> Any:
        """Definition 1 of the paper."""
        return [self.tokens.chain(lambda i: [i])] + self.tokens.chain(lambda i: [[0, i]])  # noqa: RUF005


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
    grid = Grid(n, d, delta)
    shifter = Shifter(grid, graph or grid.star())
    wrong_name, wrong = wrong_gain or ("", 0)
    wrong_kind, _, wrong_phase = wrong_name.partition("-")

    def add(shifts: Sequence[Shift], k: int = 0) -> None:
        for name, gain, window in shifts:
            if name == wrong_kind:
                gain += (k == int(wrong_phase or 0)) * (wrong - gain)
            shifter.shift(name, gain, *window)

    final = grid.final  # This works out all windows, which must not happen inside the loop.
    shifter.net.repeat(grid.tokens, lambda k: add(grid.shifts_of(k), k))
    add([final])
    return shifter.net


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
