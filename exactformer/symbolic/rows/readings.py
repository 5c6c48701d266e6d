"""The run that `reads` is given, if the number of rows is unknown. It is a part of `xf.Run`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from exactformer.certificates.language import Formula, Term, negate, substitute
from exactformer.errors import InputError, brief, unknown
from exactformer.model.model import Readout, as_token
from exactformer.model.repeats import Index, Listing, Unsized
from exactformer.symbolic.ranges import binder_of
from exactformer.symbolic.rows.heads import Candidates, Score
from exactformer.symbolic.rows.layers import Stage, Translation, affine
from exactformer.symbolic.rows.sequences import Places
from exactformer.symbolic.scope import between
from exactformer.symbolic.unknowns import Unknown, indicator, integer_for, simplified


class Column(Unsized):
    """A coordinate or form, in each row."""

    def __init__(self, terms: Sequence[Term], rows: Places) -> None:
        self.terms, self.rows = terms, rows

    def __getitem__(self, row: Any) -> Any:
        place = _place(row, self.rows)
        numbers = tuple(Unknown(self.rows.at(term, place)) for term in self.terms)
        return numbers if len(numbers) > 1 else numbers[0]


def _place(row: Any, rows: Places) -> Term:
    place = integer_for(row, "a row")
    if type(row) is int and row < 0:
        place = simplified(("+", rows.length, place))
    rows.scope.require(between("0", place, rows.last))
    return place


class State:
    def __init__(self, terms: Sequence[Term], translation: Translation) -> None:
        self._terms, self._translation = terms, translation

    def __getitem__(self, name: str) -> Column:
        if name not in (named := self._translation.model.named):
            raise unknown("coordinate or form", name, named)
        return Column(affine(self._terms, named[name]), self._translation.rows)

    def __getattr__(self, name: str) -> NoReturn:
        raise InputError(f"{name} cannot be read from a run on an unknown number of rows")


class Label:
    """One of some labels that are not numbers. To compare it with one gives 1 or 0."""

    def __init__(self, labels: Sequence[Any], place: Term) -> None:
        self._labels, self.place = labels, place

    def __eq__(self, label: Any) -> Any:
        if as_token(label) not in self._labels:
            raise unknown("label", label, list(map(str, self._labels)))
        return Unknown(indicator(("=", self.place, str(self._labels.index(as_token(label))))))

    def __ne__(self, label: Any) -> Any:
        return 1 - (self == label)

    def __bool__(self) -> NoReturn:
        raise InputError("the label has no one value, so Python cannot branch on it or spell it")

    __str__ = __bool__


class Reading:
    def __init__(self, translation: Translation) -> None:
        self.translation, self._scope = translation, translation.rows.scope
        self.untied: list[Formula] = []
        """If these hold, nothing that was read is a tie."""
        self.input = State(translation.input, translation)
        self.output = State(translation.output, translation)

    def __getitem__(self, layer: str | tuple[str, Any]) -> State:
        stage = self.stage(layer)
        if stage.loop is None:
            return State(stage.after, self.translation)
        (k, first, last), turn = stage.loop, integer_for(layer[1], "the number of a layer")
        self._scope.require(between(first, turn, last))
        return State([substitute(x, k, turn) for x in stage.after], self.translation)

    def stage(self, layer: Any) -> Stage:
        name = layer[0] if isinstance(layer, tuple) else layer
        if name not in (stages := self.translation.stages):
            raise unknown("layer", name, stages)
        if isinstance(layer, tuple) != (stages[name].loop is not None):
            raise InputError(f"write run[{brief(name)}, k] just if the layer is repeated")
        return stages[name]

    @cached_property
    def label(self) -> Unknown | Label:
        rows, readout = self.translation.rows, self.translation.model.readout
        if readout is None:
            raise InputError("the model has no readout")
        state = [rows.at(x, _place(readout.at, rows)) for x in self.translation.output]
        logits, labels = affine(state, readout.logits), readout.labels
        if labels is None:
            return Unknown(logits[0])
        if any(isinstance(label, Index) for label in labels):
            (index, *others), (logit, *_) = labels, logits
            if others or not isinstance(index, Index):
                raise InputError("labels from a Range of unknown size allow no other labels")
            y, first, last = binder_of(index)
            self._scope.require(("<=", first, last))
            return Unknown(self._best(readout, first, last, lambda z: substitute(logit, y, z)))
        places = Places(self._scope, str(len(labels)))
        logit = places.sequence(Listing(tuple(map(Unknown, logits))), "logit")
        best = self._best(readout, "0", places.last, lambda z: places.at(logit, z))
        if all(type(label) is int for label in labels):
            return Unknown(places.at(places.sequence(Listing(labels), "name"), best))
        return Label(labels, best)

    def _best(self, readout: Readout, first: Term, last: Term, logit: Score) -> Term:
        labels = Candidates.over((self._scope.variable(), first, last))
        best = self._scope.entry("int", "label")
        if len(best) > 2:
            raise InputError("read run.label outside any Range")
        ties = {"first": "leftmost", "last": "rightmost", "fail": None}[readout.ties]
        self._scope.state(labels.best(best, logit, ties))
        if ties is None:
            self.untied.append(
                labels.each(lambda y: ("if", negate(("=", y, best)), ("<", logit(y), logit(best))))
            )
        return best

    def __getattr__(self, name: str) -> NoReturn:
        raise InputError(f"{name} cannot be read from a run on an unknown number of rows")
