"""A family of layers, of which few act on any one input.

Fix the state, and let the member's index i vary. Each swept argument, of a head or of a unit, is
affine in i. Its knots are those of its piecewise-linear activation, or just 0 for a ReLU or a
query. Call a range of members a piece if each argument stays below, at or above each of its knots
there. On a piece a plain hardmax head of size 1 makes one choice, as that depends on the query's
sign alone, and a unit is affine, even if it jumps at a knot. So the layer's result is affine in i.
If two members of a piece leave the state as it is, all of them do, and the rest of the piece is
skipped. Rounding breaks this argument: then every member is run.

A pre-norm does no harm, as it sees the state and not i. Under a cycle of p patterns the argument
holds for each pattern's own members. So it takes 2p idle members, and whole cycles are skipped.
"""

from itertools import product

import numpy as np
from flint import arb

from exactformer.arithmetic.base import EQUAL, Arithmetic, Array, Indices
from exactformer.budget import current_budget
from exactformer.engine.layers import Step, apply_layer
from exactformer.engine.linear import Algebra
from exactformer.errors import Undecided, brief
from exactformer.fast_paths import take
from exactformer.model.activations import Piecewise
from exactformer.model.features import PLAIN_ATTENTION, Understood
from exactformer.model.layers import HARDMAXES, Family, FeedForward, Vector
from exactformer.model.programs import lowered
from exactformer.reals.real import ZERO, Real, enclose, is_plain_zero, plain_rational, try_sign

MAX_PLAIN_MEMBERS = 500
"""The plain pass runs every member of a family up to this size."""
_SKIPPABLE = Understood(
    PLAIN_ATTENTION,
    Family="first count steps idle cycle cycle=full|causal|strictly-causal",
    Attention="pattern=anticausal|strictly-anticausal",
    FeedForward="name hidden output residual norm activation activation=relu|identity",
    Affine="weight bias",
    Piecewise="knots pieces",
    Norm="kind=layer|rms epsilon gain bias columns",
)


def apply_family(
    algebra: Algebra, family: Family, state: Array, rows: Indices, *, plain: bool
) -> Step:
    arithmetic, limit = algebra.arithmetic, current_budget().layers
    in_full = plain and family.count <= min(MAX_PLAIN_MEMBERS, limit)
    knots = _knots(family) if arithmetic.encloses_reals and not in_full else None
    skipping = knots is not None
    state, undecided = state.copy(), np.zeros(len(state), dtype=bool)
    # Each input is at a member of its own. Python's integers, as a count can pass 2^63.
    member = [0] * len(state)
    idle_piece = [(0, 0)] * len(state)  # From the first of the idle members to their piece's end.
    period = len(family.turns)
    live = list(range(len(state)))
    for turn in range(limit if skipping or family.count <= limit else 0):
        biases = {index: family.biases(index) for index in {member[i] for i in live}}
        by_map = zip(*(biases[member[i]] for i in live), strict=True)
        layer, before = family.turns[turn % period], state[live]
        swept = [algebra.matrix(bias)[:, None] for bias in by_map]
        step = apply_layer(algebra, lowered(layer), before, rows, swept)
        state[live] = step.state
        undecided[live] |= step.undecided
        idle = skipping & (arithmetic.compare(step.state, before) == EQUAL).all(axis=(1, 2))
        for place, i in enumerate(live):
            if not idle[place]:
                idle_piece[i] = 0, 0
            elif member[i] >= idle_piece[i][1]:
                length = _piece_length(arithmetic, family, knots or (), step, place)
                idle_piece[i] = member[i], member[i] + length
            member[i] += 1
            start, end = idle_piece[i]
            if start + 2 * period <= member[i] < end:
                take("skipped-layers")
                member[i] += (end - member[i]) // period * period
        live = [i for i in live if member[i] < family.count and not undecided[i]]
        if not live:
            return Step(rows, state, undecided)
    raise Undecided(
        f"{family.name!r} has {brief(family.count)} layers, and under {arithmetic.name} more than "
        f"{limit:,} of them would have to be run; raise --max-layers"
    )


def _knots(family: Family) -> Vector | None:
    """The knots of its swept arguments, or None if the argument for skipping does not apply."""
    layer = family.first
    if not _SKIPPABLE.covers(family):
        return None
    if isinstance(layer, FeedForward):
        return layer.activation.knots if isinstance(layer.activation, Piecewise) else (ZERO,)
    swept = [step for step in family.steps if not all(map(is_plain_zero, step))]
    return (ZERO,) if all(len(step) == 1 and layer.scoring in HARDMAXES for step in swept) else None


def _piece_length(
    arithmetic: Arithmetic, family: Family, knots: Vector, step: Step, place: int
) -> int:
    """A number of members, from the one just run on, over which no argument meets a knot."""
    length = family.count
    for arguments, changes in zip(step.swept, family.steps, strict=True):
        for column, change in enumerate(changes):
            if try_sign(change) is None:
                return 1
            for knot, element in product(knots, arguments[place, :, column]) if change else ():
                distance = (knot - Real(arithmetic.value(element))) / change
                if try_sign(distance) != -1:
                    length = min(length, _members_before(distance))
    return length


def _members_before(distance: Real) -> int:
    """At most the number of i ≥ 0 with i < distance, but at least 1: the member itself."""
    if (exact := plain_rational(distance)) is not None:
        return max(1, int(exact.ceil()))
    ball = enclose(distance, 128)
    return int(ball.lower().min(arb(2**4096)).lower().fmpq().floor()) if ball > 2 else 1
