"""How far the right key's score is above the others: the gap g_n = 1 − cos(2π/n)."""

from typing import Any

from sympy import cos, pi, symbols

import exactformer as xf
from exactformer.proofs.function_evaluation.construction import (
    CASES,
    alternating,
    proof,
    values_only,
)

_n, _k, c = symbols("n k c")
GAP = 1 - cos(2 * pi / _n)
FAR_APART = cos(2 * pi * _k / _n) <= 1 - c / _n**2
SHARP = (c / _n**2 <= GAP) & (GAP < 2 * pi**2 / _n**2)  # noqa: SIM300
INCREASING = _n**2 * GAP < (_n**2 * GAP).subs(_n, _n + 1)


def gap(n: int) -> xf.Real:
    return xf.Real(xf.evaluate(GAP, n=n))


@proof.claim(formula=FAR_APART.subs(c, 1))
def score_gap(n: int, c: int = 1) -> xf.Statement:
    """Two of the n points that are k steps apart, 0 < k < n, have a dot product ≤ 1 − 1/n²."""
    return xf.forall(
        k=range(1, n), holds=lambda k: xf.evaluate(FAR_APART, n=n, k=k, c=c), values={"gap": gap(n)}
    )


score_gap.broken_by(c=9, at={"n": 2})


@proof.claim(formula=[SHARP.subs(c, 8), INCREASING])
def score_gap_sharp(n: int, c: int = 8) -> xf.Statement:
    """8/n² ≤ g_n < 2π²/n², with equality just at n = 2, and n²·g_n increases from n to n + 1."""
    equality = (xf.eq if n == 2 else xf.ne)(n * n * gap(n), c, about="equality just at n = 2")
    return xf.forall(
        holds=lambda: [xf.evaluate(SHARP & INCREASING, n=n, c=c), equality],
        values={"gap": gap(n), "n²·gap": n * n * gap(n)},
    )


score_gap_sharp.broken_by(c=9, at={"n": 2})


@proof.claim()
def score_gap_for_all(c: int = 8, least_n: int = 2) -> xf.Statement:
    """1 − cos(2π/n) ≥ 8/n² > 1/n² for every n ≥ 2."""
    n = symbols("n", integer=True)
    return xf.theorem(given=n >= least_n, shows=[GAP.subs(_n, n) >= c / n**2, c / n**2 > 1 / n**2])


score_gap_for_all.broken_by(c=9)
score_gap_for_all.broken_by(least_n=1)


def claim_margin(case: int, model: Any) -> None:
    @proof.claim(model, name=f"case-{case}-margin")
    def margin(n: int) -> xf.Statement:
        """The top score leads by min(g_n, 1), since the rows without a position vector score 0."""
        lead = min(gap(n), xf.Real(1))
        return CASES[case].forall(
            n, lambda run, **_: xf.eq(run["find"].margin(-1), lead, about="the margin")
        )

    margin.broken_by(scale=2)


claim_margin(1, values_only)
claim_margin(4, alternating)
