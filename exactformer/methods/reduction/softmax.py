"""Settling a lookup by one softmax head and a linear readout, over the reals.

The last row asks for key t. Let L_j be the logits that it would get by attending to row j alone.
As the weights sum to 1, its logits are Σ_j exp(s_j) · L_j, divided by a positive number. Call the
terms of one entry's rows its vote. A vote depends on t and on that entry alone.

So label v beats label y just if the sum of the votes for v exceeds that for y. Each key's value is
chosen independently, and the worst input for t, v and y is made of each other key's worst value.
"""

from collections.abc import Callable, Iterator

import numpy as np

from exactformer.arithmetic.base import GREATER, Array, Indices, Mask
from exactformer.arithmetic.floatballs import FLOAT_BALLS, ball
from exactformer.claims.instance import Case
from exactformer.claims.statements import Table, fill
from exactformer.engine.inputs import embed
from exactformer.engine.linear import Algebra
from exactformer.methods.reduction.premises import (
    PLAIN,
    PremiseFails,
    frame_of,
    require_covered,
    require_order_unseen,
    spend,
)
from exactformer.model.features import Understood
from exactformer.model.layers import Affine, Attention
from exactformer.model.model import Model
from exactformer.reals.machine import floats_are_ieee
from exactformer.reals.real import ZERO, Real
from exactformer.verdicts.plan import Progress

_COVERED = Understood(PLAIN, Attention="scoring=softmax")
_add, _subtract = FLOAT_BALLS.add, FLOAT_BALLS.subtract


def suspects(model: Model, table: Table, progress: Progress) -> Iterator[Case]:
    """The worst input for each t and f(t) that is not shown to get the right answer."""
    with np.errstate(all="ignore"):  # A ball that overflows decides nothing.
        votes = _Votes(model, table)
    for slot, t in enumerate(table.keys):
        with np.errstate(all="ignore"):
            worst = votes.worst_tables(slot)
        for chosen in worst:
            f = {k: table.values[v] for k, v in zip(table.keys, chosen, strict=True)}
            yield {**({"order": table.keys} if table.shuffled else {}), "f": f, "t": t}
        progress(slot + 1, len(table.keys))


class _Votes:
    def __init__(self, model: Model, table: Table) -> None:
        layer, self._scale, readout, self._answers = _fit(model, table)
        self._algebra = algebra = Algebra(FLOAT_BALLS)
        self._size = len(table.keys) * len(table.values) * readout.outputs
        spend(spent := len(table.keys) * len(table.entry) * self._size)
        self._spent = spent
        tables = [
            [fill(token, k, v) for k in table.keys for token in table.entry] for v in table.values
        ]
        asks = [[fill(table.ask, t, t)] for t in table.keys]
        entries = embed(model, tables).state(algebra)
        entries = entries.reshape(len(table.values), len(table.keys), -1, model.width)
        asking = embed(model, asks, [[len(tables[0])]]).state(algebra)
        (head,) = layer.heads

        def offered(rows: Array) -> tuple[Array, Array]:
            written = algebra.affine(algebra.affine(rows, head.value), head.output)
            return algebra.affine(rows, head.key), algebra.affine(written, readout)

        # The readout's bias comes with what a row offers, so the residual's share is without it.
        unbiased = Affine(readout.weight, (ZERO,) * readout.outputs)
        self._residuals = algebra.affine(asking, unbiased) if layer.residual else None
        self._queries = algebra.affine(asking, head.query)
        self._entries, self._asking = offered(entries), offered(asking)

    def worst_tables(self, slot: int) -> list[Indices]:
        """Each gives every key the index of a value. The key in this slot is asked for."""
        votes, own = self._votes(slot)
        fixed, others = _add(votes[:, slot], own), np.delete(votes, slot, axis=1)
        # Most values are settled even if the votes for them and against them could be chosen apart.
        least, most = self._total(_extreme(np.min, others)), self._total(_extreme(np.max, others))
        tables = []
        for value, label in enumerate(self._answers):
            lead = _subtract(fixed[value, label], fixed[value])
            if self._unbeaten(_add(lead, _subtract(least[label], most)), label).any():
                self._spent += self._size
                spend(self._spent)
                leads = _subtract(others[..., label, None], others)
                lead = _add(lead, self._total(_extreme(np.min, leads)))
                if (unbeaten := self._unbeaten(lead, label)).any():
                    rival = np.where(unbeaten, lead.real, np.inf).argmin()
                    tables.append(np.insert(leads[..., rival].real.argmin(axis=0), slot, value))
        return tables

    def _votes(self, slot: int) -> tuple[Array, Array]:
        """Those of the entries, by value, key and label, and that of the asking row."""
        offers = self._entries, (self._asking[0][slot], self._asking[1][slot])
        scores = [self._algebra.scores(self._queries[slot], k, self._scale) for k, _ in offers]
        top = np.array([max(each.real.max() for each in scores)], complex)  # Any shift would do.
        votes = []
        for score, (_, logits) in zip(scores, offers, strict=True):
            if self._residuals is not None:
                logits = _add(logits, self._residuals[slot])
            votes.append(self._algebra.mix(FLOAT_BALLS.exp(_subtract(score, top)), logits))
        return votes[0], votes[1]

    def _total(self, by_key: Array) -> Array:
        zeros = self._algebra.zeros(1, by_key.shape[1])  # There may be no other key.
        return self._algebra.total(np.concatenate([zeros, by_key]).T)[:, 0]

    def _unbeaten(self, leads: Array, label: int) -> Mask:
        unbeaten: Mask = FLOAT_BALLS.compare(leads, self._algebra.zero) != GREATER
        unbeaten[label] = False
        return unbeaten


def _extreme(pick: Callable[..., Array], x: Array) -> Array:
    """The least or the greatest along the first axis. It moves no further than an entry does."""
    return ball(pick(x.real, axis=0), x.imag.max(axis=0))


def _fit(model: Model, table: Table) -> tuple[Attention, Real, Affine, list[int]]:
    """Test the premises. Gives the layer, its scale, the readout and each value's label."""
    if len(model.layers) != 1:
        raise PremiseFails("under softmax, the attention layer must be the only layer")
    require_covered(_COVERED, model)
    (layer,) = model.layers
    assert isinstance(layer, Attention)
    assert isinstance(layer.scale, Real)
    if len(layer.heads) != 1:
        raise PremiseFails("the attention layer is not a single softmax head")
    _, readout = frame_of(model, table)
    require_order_unseen(model, table)
    # By repr, since True == 1 in Python, and a claim does not take the one for the other.
    places = {repr(label): place for place, label in enumerate(readout.labels or ())}
    if any(repr(value) not in places for value in table.values):
        raise PremiseFails("a value is not among the model's labels")
    if not floats_are_ieee():
        raise PremiseFails("it needs floats that round to nearest and keep subnormals")
    return layer, layer.scale, readout.logits, [places[repr(value)] for value in table.values]
