"""A lookup on a range of its cases at once: from their indices to tokens, in NumPy."""

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Indices
from exactformer.claims import domains
from exactformer.claims.statements import Table, fill
from exactformer.engine.fast.labels import labels_of
from exactformer.engine.fast.premises import FAST
from exactformer.engine.inputs import as_input, positioned
from exactformer.errors import InputError
from exactformer.model.model import Model, Token


class Screen:
    """It can only pass a case. Any other is left to the claim's own condition."""

    def __init__(self, model: Model, table: Table) -> None:
        """Raises `InputError` if the lookup does not fit."""
        FAST.require(model, "is not screened")
        readout, keys, values = model.readout, table.keys, table.values
        if model.embedding is None or readout is None or readout.labels is None:
            raise InputError("the model does not go from tokens to labels")
        as_input(model, table.tokens(dict.fromkeys(keys, values[0]), keys[0]))
        numbers: dict[Token, int] = {}

        def number(token: Token) -> int:
            return numbers.setdefault(token, len(numbers))

        self._start = [] if model.bos is None else [number(model.bos)]
        self._asks = np.array([number(fill(table.ask, t, t)) for t in keys])
        self._entries = np.array(
            [number(fill(slot, k, v)) for slot in table.entry for k in keys for v in values], int
        ).reshape(-1, len(keys) * len(values))
        self._vectors = list(map(model.embedding.vector, numbers))
        # By repr, since True == 1 in Python, and a claim does not take the one for the other.
        places = {repr(label): place for place, label in enumerate(readout.labels)}
        self._answers = np.array([places.get(repr(value), len(places)) for value in values])
        self._model, self._table, self._row = model, table, readout.at
        self._orders = domains.permutations(range(len(keys)))

    def passed(self, cases: range, arithmetic: Arithmetic) -> int:
        """How many of the cases, from the first on, are seen to get the answer f(t)."""
        contents, wanted = self._inputs(cases)
        batch = positioned(self._model, self._vectors, contents)
        found = labels_of(self._model, batch, arithmetic, self._row).chosen[:, 0]
        return len(cases) if np.array_equal(found, wanted) else int((found != wanted).argmax())

    def _inputs(self, cases: range) -> tuple[Indices, Indices]:
        """An index has the digits of the order, then f(k) for each key k, and last t."""
        keys, values = len(self._table.keys), len(self._table.values)
        # Only t changes within a block of `keys` cases, so the entries are made once for each.
        rest = np.arange(cases.start // keys, (cases.stop - 1) // keys + 1)
        f = np.empty((keys, len(rest)), dtype=np.intp)
        for k in reversed(range(keys)):
            rest, f[k] = np.divmod(rest, values)
        orders = [
            self._orders.element(self._orders.digits(i)) for i in range(rest[0], rest[-1] + 1)
        ]
        order = np.array(orders).T.take(rest - rest[0], axis=1)
        entries = self._entries.take(order * values + np.take_along_axis(f, order, axis=0), axis=1)
        rows = [*self._start, *entries.swapaxes(0, 1).reshape(-1, len(rest))]
        contents = np.empty((len(rows) + 1, len(rest) * keys), dtype=np.intp)
        for row, tokens in enumerate(rows):
            contents[row] = np.repeat(tokens, keys) if np.ndim(tokens) else tokens
        contents[-1] = np.tile(self._asks, len(rest))
        span = slice(cases.start % keys, cases.start % keys + len(cases))
        return contents.T[span], self._answers[f].T.ravel()[span]
