"""An imported graph, cut where its rows meet. The engine tabulates what comes before."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.engine.graph.circuit import ZERO, Entries, Group
from exactformer.engine.graph.evaluation import evaluated
from exactformer.engine.graph.lowering import lowered
from exactformer.engine.graph.schedule import Schedule
from exactformer.engine.inputs import embed
from exactformer.errors import Undecided
from exactformer.methods.bounds import curves
from exactformer.methods.bounds.forms import Form, Symbols, assembled
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.methods.bounds.mixtures import Mixture, Mixtures
from exactformer.methods.bounds.network import CONSTANT, Table, Tabulated, affine
from exactformer.methods.bounds.numbers import Numbers
from exactformer.model.features import GRAPH
from exactformer.model.graph import Programs
from exactformer.model.model import Model, Token

MAX_SIZE = 1 << 14
_AFTER_THE_HEADS = ("add", "subtract", "multiply", "divide", "linear", "sum", "dot", "max")


class Imported:
    def __init__(self, model: Model) -> None:
        if unknown := GRAPH.first_unknown(model):
            raise DoesNotFit(f"the model has {unknown}")
        assert model.graph is not None
        self._model, self._programs = model, model.graph.programs

    def answer_row(self, length: int) -> int:
        return length - 1

    def tabulated(
        self, numbers: Numbers, inputs: Sequence[Sequence[Token]], varies: Mask
    ) -> Tabulated:
        batch, cut = embed(self._model, inputs), _cut(self._programs, tuple(varies))
        whole = {batch.length: np.arange(len(batch))}
        read, undecided = evaluated(numbers.algebra, cut.schedule, batch.token_ids(), whole)
        if undecided.any():
            raise Undecided("a comparison before the heads stays open")
        tables = [
            _table(numbers, read, rows, list(x.values())) for (rows, _), x in cut.heads.items()
        ]
        return Tabulated(tables, partial(cut.logits, read(cut.constants)[0]))


def _table(
    numbers: Numbers, read: Callable[[Entries], Array], rows: tuple[int, ...], head: list[Mixture]
) -> Table:
    def by_term(entries: Sequence[Sequence[int]]) -> Array:
        return read(np.array(entries, np.int32)).transpose(2, 0, 1)

    scores, values, factors, counts = zip(*head, strict=True)
    terms = by_term(values), by_term(factors), numbers.balls(np.array(counts, float))
    return Table(
        np.array(rows),
        by_term(scores[:1])[..., 0],
        reduce(numbers.algebra.arithmetic.multiply, terms),
    )


class _Cut:
    """What the last row's logits need: constants, heads, and the lines that follow those."""

    def __init__(self, programs: Programs, varies: tuple[bool, ...]) -> None:
        found = lowered(programs, len(varies))
        self._wanted = found.logits[-1]
        groups = found.circuit.needed_for(self._wanted)
        mixtures = Mixtures(found.circuit, groups, np.array(varies))
        self.heads: dict[tuple[tuple[int, ...], ...], dict[int, Mixture]] = defaultdict(dict)
        """By the rows and the scores of their terms, and then by the entry of each coordinate."""
        constants, lines = [ZERO], defaultdict(set)
        pending, seen = self._wanted.tolist(), {ZERO}
        while pending:
            if (entry := pending.pop()) in seen:
                continue
            seen.add(entry)
            if mixtures.row_of(entry) == CONSTANT:
                constants.append(entry)
            elif mixture := mixtures.mixture(entry):
                rows = [mixtures.row_of(*term) or 0 for term in zip(*mixture[:3], strict=True)]
                self.heads[tuple(rows), mixture.scores][entry] = mixture
            else:
                number, line = mixtures.source(entry)
                lines[number].add(line)
                pending += _real_operands(groups[number], line)
            if len(seen) > MAX_SIZE:
                raise DoesNotFit(f"over {MAX_SIZE:,} numbers are worked out after attention")
        self._groups = [groups[k].only(np.array(sorted(lines[k]))) for k in sorted(lines)]
        self.constants = np.array(constants, np.int32)
        terms = [x for head in self.heads.values() for each in head.values() for x in each[:3]]
        tabulated = np.concatenate([self.constants, *terms])
        self.schedule = Schedule(found.circuit, tabulated, [len(varies)])

    def logits(self, constants: Array, symbols: Symbols, results: Sequence[Form]) -> Form:
        known = _Known()
        known.add(self.constants, symbols.constant(constants).named())
        for head, result in zip(self.heads.values(), results, strict=True):
            known.add(np.array(list(head)), result)
        for group in self._groups:
            known.add(group.results.ravel(), _flat(_applied(group, known.read)))
        return known.read(self._wanted)


_cut = lru_cache(maxsize=4)(_Cut)


def _real_operands(group: Group, line: int) -> list[int]:
    operands, operation = [x[line].tolist() for x in group.operands], group.operation
    if operation == "max" and max(operands[1]) < 0:  # No entry is masked.
        return list(operands[0])
    if operation not in (*_AFTER_THE_HEADS, *curves.FUNCTIONS) or any(group.kinds):
        what = "a second softmax, or one whose mask or scores mix rows," * ("softmax" in operation)
        place = f" in {group.place}" if group.place else ""
        raise DoesNotFit(
            f"the model has {what or f'the operation {operation} after attention'}{place}"
        )
    return [entry for each in operands for entry in each]


class _Known:
    def __init__(self) -> None:
        self._forms: list[Form] = []
        self._places: dict[int, tuple[int, int]] = {}

    def add(self, entries: Entries, form: Form) -> None:
        for place, entry in enumerate(entries.tolist()):
            self._places.setdefault(entry, (len(self._forms), place))
        self._forms.append(form)

    def read(self, entries: Entries) -> Form:
        forms, places = np.array([self._places[x] for x in entries.ravel().tolist()]).T
        owns = [(k, np.flatnonzero(forms == k)) for k in np.unique(forms)]
        parts = [(own, self._forms[k].at(places[own])) for k, own in owns]
        flat = assembled(entries.size, parts) if parts[1:] else parts[0][1]
        return flat.moved(lambda x: x.reshape(*x.shape[:-2], *entries.shape, x.shape[-1]))


def _flat(x: Form) -> Form:
    return x.moved(lambda y: y.reshape(*y.shape[:-3], y.shape[-3] * y.shape[-2], y.shape[-1]))


def _applied(group: Group, read: Callable[[Entries], Form]) -> Form:
    """By line, and then by result."""
    operation, (first, *others) = group.operation, group.operands
    x = read(first)
    match operation:
        case "add":
            return x + read(others[0])
        case "subtract":
            return x - read(others[0])
        case "divide":
            return curves.divided(x, read(others[0]))
        case "multiply" | "dot":
            is_square = np.array_equal(first, others[0])
            product = curves.applied("square", x) if is_square else x * read(others[0])
            return product.total() if operation == "dot" else product
        case "sum":
            return x.total()
        case "linear":
            return affine(x, group.argument)
        case "max":
            terms = (x.at(slice(k, k + 1)) for k in range(first.shape[1]))
            return reduce(lambda top, term: top + curves.applied("relu", term - top), terms)
    return curves.applied(operation, x)
