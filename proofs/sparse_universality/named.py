"""The contextual mapping on named patterns. It is expected to work just if they meet the three
conditions. Where they do not, the construction is forced on them, as a negative control."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import exactformer as xf
from exactformer import patterns
from exactformer.proofs.sparse_universality.construction import Cycle, Grid, proof
from exactformer.proofs.sparse_universality.lemmas import ids_are_distinct, mapping

STRIDED_SIZES = [(n, w) for n in range(4, 17) for w in range(3, n)]


def longformer(n: int, w: int) -> Cycle:
    return [patterns.longformer(n, w, 1)]


def fixed_and_last(n: int, w: int) -> Cycle:
    within, across = patterns.fixed(n, w)
    return [within, [sorted({*reads, n - 1}) for reads in across]]


def claim_on(
    name: str,
    where: str,
    cycle_at: Callable[[int, int], Cycle],
    *,
    note: str = "",
    repaired_by: str | None = None,
    **defaults: int,
) -> xf.Claim:
    def model(n: int, d: int, delta: Fraction, w: int, changed: Any = ()) -> xf.Network:
        return mapping(n, d, delta, cycle_at(n, w), changed)

    def distinct(n: int, d: int, delta: Fraction, w: int) -> xf.Statement:
        return ids_are_distinct(Grid(n, d, delta), cycle_at(n, w))

    def expect(n: int, w: int) -> Any:
        met = patterns.analyse(*cycle_at(n, w)).theorems["sparse-universality"]
        return "holds" if met else "refuted"

    distinct.__doc__ = f"All n·D^n ids are distinct {where}.\n\n{note}"
    return proof.claim(
        model,
        name=f"contextual-mapping-{name}",
        expect=expect,
        repaired_by=repaired_by and f"contextual-mapping-{repaired_by}",
        defaults=defaults,
    )(distinct)


on_fixed = partial(
    claim_on,
    cycle_at=patterns.fixed,
    note="If w does not divide n, no other block reads the last. Let each row also read row n.",
    repaired_by="fixed-and-last",
)

for working in [
    claim_on("full", "when each row reads all", lambda n, w: [patterns.full(n)], n=2),
    claim_on("strided", "when a window and a stride of w alternate", patterns.strided, n=4),
    on_fixed("fixed", "when blocks of w and their last rows alternate", n=4),
    claim_on("fixed-and-last", "on the fixed pattern, if all also read row n", fixed_and_last),
    claim_on("star", "on a star and a window", lambda n, w: [patterns.star(n, w)], n=5, w=1),
    claim_on("longformer", "on a window and one global row", longformer, n=5, w=1),
    claim_on("window", "on a window alone", lambda n, w: [patterns.window(n, w)], n=5, w=1),
]:
    working.broken_by(changed={"last_gain": 0})

on_fixed("fixed-uneven", "on the fixed pattern, even if its last block is short")
claim_on(
    "causal",
    "under a causal mask",
    lambda n, w: [patterns.causal(n)],
    note="There is a path, but the first row never hears from another. Let it read ahead.",
    repaired_by="window",
    n=2,
)
claim_on(
    "hub",
    "on a star alone",
    lambda n, w: [patterns.star(n, 0)],
    note="From n = 4 on there is no Hamiltonian path; a window adds one. This defeats only this "
    "construction: that of bigbird needs no more than a star.",
    repaired_by="star",
    n=4,
)


def strided_steps_at_most(steps: int) -> xf.Statement:
    def holds(size: tuple[int, int]) -> Any:
        needed = patterns.analyse(*patterns.strided(*size)).steps
        return xf.le(needed, steps, about="the steps until each row has heard from all")

    return xf.forall(size=STRIDED_SIZES, holds=holds)


@proof.claim(expect="refuted", repaired_by="strided-in-three-steps")
def strided_in_two_steps() -> xf.Statement:
    """For each size (n, w) with 3 ≤ w < n ≤ 16, one cycle of the strided pattern connects all rows.

    It fails at the ends of the sequence, where the window is cut short.
    """
    return strided_steps_at_most(2)


@proof.claim()
def strided_in_three_steps(steps: int = 3) -> xf.Statement:
    """For all n and w with 3 ≤ w < n ≤ 16, three layers of the strided pattern connect all rows."""
    return strided_steps_at_most(steps)


strided_in_three_steps.broken_by(steps=2)
