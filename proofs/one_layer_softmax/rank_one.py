"""One softmax head of size 1 is a contextual mapping, on any well-separated vocabulary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement, count, product
from math import isqrt
from typing import Any

from sympy import Eq, symbols

import exactformer as xf
from exactformer.proofs.one_layer_softmax.boltzmann import least_gap
from exactformer.proofs.one_layer_softmax.construction import proof, side_by_side, spacing

Vector = Sequence[Any]
PI = xf.Real("pi")
EPSILON = R_MIN = Fraction(9, 10)


def dot(x: Vector, y: Vector) -> Any:
    return sum(a * b for a, b in zip(x, y, strict=True))


def squared_distance(x: Vector, y: Vector) -> Any:
    difference = [a - b for a, b in zip(x, y, strict=True)]
    return dot(difference, difference)


def unit_vectors(d: int) -> Iterator[list[Fraction]]:
    """Rational ones with no negative entry, the simplest first."""
    for size in count(1):
        for x in product(range(size + 1), repeat=d):
            if max(x) == size and (length := isqrt(dot(x, x))) ** 2 == dot(x, x):
                yield [Fraction(entry, length) for entry in x]


@dataclass(frozen=True)
class Vocabulary:
    """Tokens that are more than ε apart, and whose lengths are between r_min and r_max."""

    tokens: Sequence[tuple[int, ...]]
    r_max: Fraction

    @property
    def d(self) -> int:
        return len(self.tokens[0])

    @property
    def distortion(self) -> xf.Real:
        """N⁴·π·d/8, for N = |V| + 1: how far projecting on v may shrink a squared distance."""
        return xf.Real((len(self.tokens) + 1) ** 4 * PI * self.d / 8)

    @cached_property
    def v(self) -> list[Fraction]:
        pairs = list(combinations([*self.tokens, (0,) * self.d], 2))

        def keeps_apart(v: Vector, x: Vector, y: Vector) -> bool:
            return bool(self.distortion * (dot(v, x) - dot(v, y)) ** 2 >= squared_distance(x, y))

        return next(v for v in unit_vectors(self.d) if all(keeps_apart(v, *xy) for xy in pairs))

    def kappa(self, n: int) -> xf.Real:
        return xf.Real(self.distortion * spacing(n) / (EPSILON * R_MIN))

    def delta(self, n: int) -> xf.Real:
        kappa, r = self.kappa(n), self.r_max
        return xf.Real(EPSILON / (4 * r) * least_gap(n, kappa * r * r) / (kappa * r))

    def sets(self, n: int) -> list[tuple[Vector, ...]]:
        if n > len(self.tokens):
            raise xf.Undecided(f"n = {n}, but the vocabulary has only {len(self.tokens)} tokens")
        return list(combinations(self.tokens, n))


VOCABULARIES = {
    1: Vocabulary([(1,), (2,), (3,)], Fraction(31, 10)),
    2: Vocabulary([(-1,), (1,), (2,)], Fraction(21, 10)),
    3: Vocabulary([(1,), (2,), (3,), (4,)], Fraction(41, 10)),
    4: Vocabulary([(1, 0), (0, 1), (1, 1)], Fraction(3, 2)),
}


def rank_one(
    vocabulary: int,
    n: int,
    cooling: Any = 1,
    gain: int = 1,
    scoring: str = "softmax",
    pattern: Any = "full",
) -> xf.Network:
    V, net = VOCABULARIES[vocabulary], xf.Network()
    (x,) = net.coords(x=V.d)
    t = x.dot(V.v)
    net.attend(
        "context",
        query=t * (cooling * V.kappa(n)),
        key=t,
        add={x[0]: t},
        gain=gain * EPSILON / (4 * V.r_max),
        scoring=scoring,
        pattern=pattern,
    )
    return net


def rank_one_twice(vocabulary: int, n: int, scoring: str = "softmax") -> xf.Network:
    return rank_one(vocabulary, n, scoring=scoring, pattern=side_by_side(n))


@proof.claim(rank_one)
def scores_are_spaced(vocabulary: int, n: int) -> xf.Statement:
    """On n different tokens of the vocabulary, each query's scores are more than g apart, and at
    most R = κ·r_max² in size."""
    V = VOCABULARIES[vocabulary]
    g, R = spacing(n), V.kappa(n) * V.r_max**2

    def holds(run: xf.Run, tokens: Sequence[Vector]) -> Iterator[Any]:
        for k in range(n):
            scores = run["context"].scores(k).values()
            yield [xf.lt(g, abs(a - b), about="the spacing") for a, b in combinations(scores, 2)]
            yield [xf.le(abs(score), R, about="a score's size") for score in scores]

    return xf.forall(
        tokens=V.sets(n),
        input=lambda tokens: tokens,
        holds=holds,
        values={"v": V.v, "κ": V.kappa(n), "g": g},
    )


scores_are_spaced.broken_by(cooling=Fraction(1, 1000))
scores_are_spaced.broken_by(cooling=2)


@proof.claim(rank_one)
def tokens_move_little(vocabulary: int, n: int) -> xf.Statement:
    """Of n different tokens of the vocabulary, each moves by less than ε/4.

    So different tokens stay more than ε/2 apart.
    """
    return xf.forall(
        tokens=VOCABULARIES[vocabulary].sets(n),
        input=lambda tokens: tokens,
        holds=lambda run, tokens: [
            xf.lt(squared_distance(x, y), (EPSILON / 4) ** 2, about="the move, squared")
            for x, y in zip(tokens, run.output.rows, strict=True)
        ],
    )


tokens_move_little.broken_by(gain=2)


@proof.claim(rank_one_twice)
def contextual_mapping(vocabulary: int, n: int) -> xf.Statement:
    """On sets of n tokens of the vocabulary, outputs are shorter than r, and more than δ apart if
    their tokens or their sets differ.

    Each input is two sets of n tokens side by side.
    """
    V = VOCABULARIES[vocabulary]
    r, delta = V.r_max + EPSILON / 4, V.delta(n)

    def holds(run: xf.Run, pair: Sequence[Sequence[Vector]]) -> Iterator[Any]:
        contexts = [(token, tokens) for tokens in pair for token in tokens]
        outputs = list(zip(contexts, run.output.rows, strict=True))
        yield [xf.lt(dot(y, y), r * r, about="the length, squared") for _, y in outputs]
        for (context, y), (other, z) in combinations(outputs, 2):
            if context != other:
                yield xf.lt(delta * delta, squared_distance(y, z), about="the distance, squared")

    return xf.forall(
        pair=list(combinations_with_replacement(V.sets(n), 2)),
        input=lambda pair: [*pair[0], *pair[1]],
        holds=holds,
        values={"r": r, "δ": delta},
    )


contextual_mapping.broken_by(scoring="average-hardmax")


def any_softmax_head(query_bias: int = 0) -> xf.Network:
    w_Q, w_K, w_V = symbols("w_Q w_K w_V")
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.attend(
        "head",
        query=x * w_Q + query_bias,
        key=x * w_K,
        add={x: x * w_V},
        scoring="softmax",
        pattern=[range(3), [], [], range(3, 6), [], []],
    )
    return net


@proof.claim(any_softmax_head)
def zero_token_collides() -> xf.Statement:
    """In any head of width 1 with no biases, token 0 has one output in (0, 1, 4) and (0, 2, 3).

    Its query is 0, so it sees only the mean. That is why r_min must be positive.
    """
    y, other = symbols("y other")
    return xf.theorem(
        input=[[0], [1], [4], [0], [2], [3]],
        reads=lambda run: {y: run.output["x"][0], other: run.output["x"][3]},
        shows=Eq(y, other),
    )


zero_token_collides.broken_by(query_bias=1)
