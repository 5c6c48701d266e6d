"""Cutting the score down to rank m: what is lost of the score, and then of the output."""

from fractions import Fraction
from typing import Any

from sympy import Eq, IndexedBase, symbols

import exactformer as xf
from exactformer.proofs.approximation_rates.construction import Target, proof, tanh

WALSH = [(1, 1, 1, 1), (1, -1, 1, -1), (1, 1, -1, -1), (1, -1, -1, 1)]


def four_terms(alpha: int) -> Target:
    sigma = [Fraction(1, k**alpha) for k in range(1, 5)]
    return Target(sigma, WALSH, [Fraction(s, 3) for s in range(4)])


@proof.model
def truncated(m: int, alpha: int, dropped: int = 0) -> xf.Network:
    return four_terms(alpha).head(slice(m - dropped))


@proof.model
def full(alpha: int) -> xf.Network:
    return four_terms(alpha).head()


@proof.claim(truncated, full)
def score_tail(m: int, alpha: int) -> xf.Statement:
    """Of four terms with σ_k = 1/k^α, the first m are at a squared L² distance of Σ_(k>m) σ_k² from
    the whole score."""
    target = four_terms(alpha)
    tail = sum(sigma**2 for sigma in target.sigma[m:])

    def holds(cut: xf.Run, whole: xf.Run) -> Any:
        rows = [(cut["head"].scores(t), whole["head"].scores(t)) for t in target.tokens]
        squares = [(a[s] - b[s]) ** 2 for a, b in rows for s in target.tokens]
        return xf.eq(sum(squares) / len(squares), tail, about="the squared distance")

    return xf.forall(input=lambda: target.tokens, holds=holds, values={"tail": tail})


score_tail.broken_by(dropped=1, at={"m": 2})


@proof.claim()
def tail_bound_for_all(alpha: int, divided_by: int = 1) -> xf.Statement:
    """If u > 0 falls by u[j]² or more in each step j, then Σ u[j]^2α ≤ u[0]^(2α − 1)/(2α − 1).

    The last line shows that 1/(m + j) falls so. By hand, |σ_k| ≤ 1/k^α then gives the tail bound
    Σ_(k>m) σ_k² ≤ m^(1 − 2α)/(2α − 1).
    """
    m, terms, j = symbols("m terms j", integer=True)
    S, u, power = IndexedBase("S"), IndexedBase("u"), 2 * alpha - 1
    a, b = u[j - 1], u[j]

    def at_each_step(*formulas: Any) -> Any:
        return xf.each(j, 1, terms, *formulas)

    return xf.theorem(
        given=[
            [m >= 1, terms >= 0, Eq(S[0], 0), u[0] > 0],
            at_each_step(Eq(S[j], S[j - 1] + b ** (2 * alpha)), b > 0, b**2 <= a - b),
        ],
        lemmas=[
            at_each_step(a >= b),
            at_each_step((a - b) ** 2 * (a + 2 * b) >= 0),
            at_each_step(b**2 * (a - b - b**2) >= 0),
            at_each_step(power * b ** (2 * alpha) <= a**power - b**power),
            xf.each(j, 0, terms, power * S[j] <= u[0] ** power - b**power),
            xf.each(j, 0, terms, b**power > 0),
        ],
        shows=[
            divided_by * power * S[terms] <= u[0] ** power,
            at_each_step(1 / (m + j) ** 2 <= 1 / (m + j - 1) - 1 / (m + j)),
        ],
        assumes=[
            "u[j] stands for 1/(m + j). So S[j] is the sum of the first j terms at their largest."
        ],
    )


tail_bound_for_all.broken_by(divided_by=8)


def errors(cut: xf.Run, whole: xf.Run) -> list[xf.Real]:
    return [abs(a - b) for a, b in zip(cut.output["f"], whole.output["f"], strict=True)]


@proof.claim(truncated, full)
def output_error(m: int, alpha: int, divided_by: int = 1) -> xf.Statement:
    """On the target of four terms, each output at rank m errs by at most
    (max f − min f)·tanh(½·Σ_(k>m) σ_k)."""
    target = four_terms(alpha)
    bound = (max(target.f) - min(target.f)) * tanh(sum(target.sigma[m:]) / 2) / divided_by
    return xf.forall(
        input=lambda: target.tokens,
        holds=lambda *runs: [xf.le(error, bound, about="the error") for error in errors(*runs)],
        values={"bound": bound},
    )


output_error.broken_by(divided_by=3)


def two_terms(epsilon: Fraction) -> Target:
    """ρ(u, v) = 1 + ε·g(u)·g(v) and f = (1 + g)/2, where g is 1 on I_1 and −1 on I_2."""
    return Target([Fraction(1), epsilon], [(1, 1), (1, -1)], [1, 0])


def first_term(epsilon: Fraction) -> xf.Network:
    return two_terms(epsilon).head(slice(1))


def both_terms(epsilon: Fraction) -> xf.Network:
    return two_terms(epsilon).head()


def integral_within(bound: Any) -> xf.Statement:
    """The inputs I_1 × I_2 have measure 1/4."""
    about = "∫ Σ_t |error| is within the bound"
    return xf.forall(
        input=lambda: [0, 1], holds=lambda *runs: xf.le(sum(errors(*runs)) / 4, bound, about=about)
    )


@proof.claim(
    first_term,
    both_terms,
    expect=lambda epsilon: "refuted" if tanh(epsilon) > 16 * epsilon**2 else "holds",
    repaired_by="error-by-root",
)
def error_by_square(epsilon: Fraction) -> xf.Statement:
    """The integral of the truncated model's error is at most τ²·sup|f|·Σ_(k>m) σ_k².

    Here τ = 2, m = 1 and σ = (1, ε). The error is linear in ε, and this bound is quadratic.
    """
    return integral_within(4 * epsilon**2)


@proof.claim(first_term, both_terms)
def error_by_root(epsilon: Fraction, power: int = 1) -> xf.Statement:
    """For τ = 2, m = 1 and σ = (1, ε), the integral of the truncated model's error is at most
    τ²·sup|f|·√(Σ_(k>m) σ_k²)."""
    return integral_within(4 * epsilon**power)


error_by_root.broken_by(power=2)


def second_term(epsilon: Fraction, term: int = 1) -> xf.Network:
    return two_terms(epsilon).head(slice(term, term + 1))


@proof.claim(second_term, both_terms)
def best_rank_one_is_exact() -> xf.Statement:
    """For the target with the score 1 + ε·g(u)·g(v), the score ε·g(u)·g(v) of rank 1 has no error.

    Softmax ignores a constant. So the target refutes a bound on the truncated model, and no bound
    on the best one.
    """
    return xf.forall(
        input=lambda: [0, 1], holds=lambda best, whole: xf.eq(best.output["f"], whole.output["f"])
    )


best_rank_one_is_exact.broken_by(term=0)
