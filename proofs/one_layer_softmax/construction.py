"""Quantise, give each token an id that tells its context by one softmax head, and look it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, count, pairwise, product
from math import comb
from typing import Any

import exactformer as xf
from exactformer import blocks

Token = tuple[Fraction, ...]
Table = Callable[[Sequence[Token]], Sequence[Sequence[Any]]]
"""From n different tokens to n output rows. It is asked for one order, and taken as equivariant."""

MAX_BITS = 1 << 27

proof = xf.Proof(
    "one-layer-softmax",
    "One softmax head as a contextual mapping (after Kajitsuka and Sato, arXiv 2307.14023)",
    d=xf.Integer(min=1, max=8, default=1),
    n=xf.Integer(min=2, max=8, default=2),
    m=xf.Integer(min=2, max=64, default=3),
    vocabulary=xf.Integer(min=1, max=4, default=1),
)


def spacing(n: int) -> xf.Real:
    """g: scores that are further apart than this give each set of them its own softmax mean."""
    return xf.Real(2 * xf.Real(n).ln() + 3)


def side_by_side(n: int) -> list[range]:
    """Two sequences of n rows that each read only themselves, so one run can compare them."""
    return [range(n)] * n + [range(n, 2 * n)] * n


@dataclass(frozen=True)
class Grid:
    """Sequences of n tokens in {1/m, 2/m, …, 1}^d. A token x has the integer id t = v·x ≤ T."""

    d: int
    n: int
    m: int

    @property
    def v(self) -> list[int]:
        return [self.m**i for i in range(1, self.d + 1)]

    @property
    def T(self) -> int:
        return sum(self.v)

    @cached_property
    def b(self) -> int:
        """The least integer with b·ln 2 > g. Scores in steps of ln 2 keep the softmax rational."""
        return next(b for b in count(1) if b * xf.Real(2).ln() > spacing(self.n))

    @cached_property
    def tokens(self) -> list[Token]:
        size, at = self.m**self.d, f"d = {self.d}, n = {self.n}, m = {self.m}"
        if size < self.n:
            raise xf.Undecided(f"at {at} there are fewer than n different tokens; raise m")
        if self.n * comb(size, self.n) * self.b * self.T**2 > MAX_BITS:
            raise xf.Undecided(f"at {at} the ids may take over {MAX_BITS:,} bits; lower m")
        return list(product([Fraction(k + 1, self.m) for k in range(self.m)], repeat=self.d))

    @cached_property
    def sets(self) -> list[tuple[Token, ...]]:
        """Each choice of n different tokens, in one order."""
        return list(combinations(self.tokens, self.n))

    def contextual_ids(self, tokens: Sequence[Token]) -> list[xf.Real]:
        """What v·y should be after attention: t_k + Σ_j softmax_j · t_j / (4T)."""
        ids = [int(sum(v * x for v, x in zip(self.v, token, strict=True))) for token in tokens]

        def mean(query: int) -> xf.Real:
            weights = [2 ** (self.b * query * (t - min(ids))) for t in ids]
            total = sum(weight * t for weight, t in zip(weights, ids, strict=True))
            return xf.Real(xf.Real(total) / sum(weights))

        return [t + mean(t) / (4 * self.T) for t in ids]

    @cached_property
    def G(self) -> xf.Real:
        """The smallest gap between two contextual ids."""
        ids = sorted(c for tokens in self.sets for c in self.contextual_ids(tokens))
        return xf.Real(min(high - low for low, high in pairwise(ids)))


def quantise(net: xf.Network, x: xf.Form, grid: Grid, ramp: Any) -> None:
    """An entry of [0, 1) becomes (⌊mx⌋ + 1)/m, unless it is within `ramp` below some k/m < 1."""
    levels = [Fraction(k, grid.m) for k in range(grid.m)]
    blocks.wide_quantiser(net, "quantise", x, levels=levels, ramp=ramp, offset=Fraction(1, grid.m))


def contextualise(net: xf.Network, x: xf.Form, grid: Grid, cooling: Any = 1) -> None:
    """One head of size 1, whose four matrices have rank 1."""
    t, beta = x.dot(grid.v), cooling * grid.b * xf.Real(2).ln()
    gain = Fraction(1, 4 * grid.T * grid.m)
    net.attend("context", query=t * beta, key=t, add={x[0]: t}, gain=gain, scoring="softmax")


def look_up(net: xf.Network, x: xf.Form, grid: Grid, table: Table, hat_width: Any = 1) -> None:
    """A hat at each contextual id. It reaches G/2 to either side, so no two overlap."""
    entries = {
        c: list(row)
        for tokens in grid.sets
        for c, row in zip(grid.contextual_ids(tokens), table(tokens), strict=True)
    }
    reach, t = hat_width * grid.G / 2, x.dot(grid.v)
    blocks.wide_lookup(
        net, "look-up", id=t, into=x, table=entries, window=(0, reach), ramp=reach, overwrite=True
    )


def network(grid: Grid, table: Table, ramp: Any, cooling: Any = 1) -> xf.Network:
    """Off the ramps, an input whose quantised tokens all differ is sent to their table entry."""
    net = xf.Network()
    (x,) = net.coords(x=grid.d)
    quantise(net, x, grid, ramp)
    contextualise(net, x, grid, cooling)
    look_up(net, x, grid, table)
    return net
