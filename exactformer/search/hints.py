"""The run that a theorem's `lemmas` are given. Its numbers are SymPy terms. It is not trusted."""

from collections.abc import Callable, Sequence
from typing import Any

from exactformer.certificates.language import Term
from exactformer.errors import InputError, unknown
from exactformer.search.argument import Values, replaced
from exactformer.symbolic.rows.heads import Head
from exactformer.symbolic.rows.layers import Stage, affine
from exactformer.symbolic.rows.readings import Label, Reading
from exactformer.symbolic.translate import Held, term_of
from exactformer.symbolic.unknowns import simplified


class RunTerms:
    def __init__(self, reading: Reading) -> None:
        self._reading, found = reading, reading.translation
        self.input = StageTerms(reading, Stage(found.input, found.input))
        self.output = StageTerms(reading, Stage(found.output, found.output))

    def __getitem__(self, layer: Any) -> "StageTerms":
        stage = self._reading.stage(layer)
        turn = ((stage.loop[0], term_of(layer[1])),) if stage.loop else ()
        return StageTerms(self._reading, stage, turn)

    @property
    def label(self) -> Any:
        """If labels are not numbers, its place among them."""
        if "label" not in vars(self._reading):
            raise InputError("a lemma can speak of run.label only if reads does")
        label = self._reading.label
        return Held.of(label.place if isinstance(label, Label) else label.term)


class StageTerms:
    def __init__(self, reading: Reading, stage: Stage, turn: Values = ()) -> None:
        self.reading, self.stage, self.turn = reading, stage, turn

    @property
    def before(self) -> "StageTerms":
        """The rows as the layer gets them."""
        return StageTerms(self.reading, Stage(self.stage.before, self.stage.before), self.turn)

    def __getitem__(self, name: str) -> "_ByRow":
        if name not in (named := self.reading.translation.model.named):
            raise unknown("coordinate or form", name, named)
        terms = list(map(self._short, affine(self.stage.after, named[name])))
        return _ByRow(lambda row: self._numbers(terms, row))

    def query(self, row: Any, head: int = 0) -> Any:
        return self._numbers(self._head(head).query, row)

    def value(self, row: Any, head: int = 0) -> Any:
        return self._numbers(self._head(head).values, row)

    def score(self, row: Any, other: Any, head: int = 0) -> Any:
        return self._numbers([self._head(head).score(self._place(other))], row)

    def result(self, row: Any, head: int = 0) -> Any:
        return self._numbers(self._head(head).results, row)

    def taken(self, row: Any, head: int = 0) -> Any:
        """The row that a hardmax takes. If it averages: of those, one with the least value and
        one with the greatest, for each value in turn."""
        return self._numbers(self._head(head).taken, row)

    def sums(self, row: Any, stop: Any, head: int = 0) -> Any:
        """Over the rows before `stop`: the sum of exp(score), then of that times each value."""
        return self._numbers([total(self._place(stop)) for total in self._head(head).sums], row)

    def _short(self, term: Term) -> Term:
        """By the name under which the next head reads it, if it has one."""
        rows = self.reading.translation.rows
        factor, part, rest = rows.parted(term)
        found = (name for (known, _), name in rows.abbreviations.items() if known == part)
        return ("+", ("*", factor, next(found, part)), rest)

    def _head(self, head: int) -> Head:
        if not 0 <= head < len(heads := self.stage.heads):
            raise InputError(f"there is no head {head} here: the stage has {len(heads)}")
        return heads[head]

    def _place(self, row: Any) -> Term:
        is_from_end = type(row) is int and row < 0
        return (
            ("+", self.reading.translation.rows.length, str(row)) if is_from_end else term_of(row)
        )

    def _numbers(self, terms: Sequence[Term], row: Any) -> Any:
        if not terms:
            raise InputError("a head with this scoring has no such part")
        values = (*self.turn, (self.reading.translation.rows.variable, self._place(row)))
        numbers = tuple(Held.of(simplified(replaced(term, values))) for term in terms)
        return numbers if len(numbers) > 1 else numbers[0]


class _ByRow:
    __iter__ = None

    def __init__(self, entry: Callable[[Any], Any]) -> None:
        self._entry = entry

    def __getitem__(self, row: Any) -> Any:
        return self._entry(row)
