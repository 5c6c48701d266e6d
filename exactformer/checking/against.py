"""The claim that a model computes a given function, on every token sequence of one length."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, reduce
from itertools import count
from math import inf
from typing import Any

import numpy as np

from exactformer.checking.check import check
from exactformer.checking.result import Result
from exactformer.claims import domains
from exactformer.claims.conditions import Condition, as_operand, eq
from exactformer.claims.domains import Domain
from exactformer.claims.margins import Measured, at_hand, smaller
from exactformer.claims.parameters import Integer
from exactformer.claims.proof import Claim, Proof
from exactformer.claims.statements import Statement, WithMargins
from exactformer.engine.batches import rough_lead, run
from exactformer.engine.fast.cost import is_costly
from exactformer.engine.inputs import as_input
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, Undecided, brief
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real, binary_value, is_number, spelled
from exactformer.values import copied, unpacked

MAX_FINE_MARGINS = 4096
_KINDS = {Real: "a number", str: "a string", bool: "a bool", tuple: "a list"}


@dataclass(frozen=True, kw_only=True)
class Against:
    model: Model
    model_name: str
    function: Callable[[list[Token]], Any]
    """Gives the answer, or a list with an output for each token. None stands for any."""
    function_name: str
    tolerance: Real | None = None

    def __post_init__(self) -> None:
        if self.model.embedding is None or self.model.readout is None:
            raise InputError("--against needs a model with an embedding and a readout")
        if self.model.embedding.kind_of(self.model.bos) is not None:
            raise InputError("--against needs a BOS that is embedded alone, and not by its kind")
        if self.tolerance is not None and self._labels:
            raise InputError("--tolerance bounds numeric outputs, but this model gives labels")

    @cached_property
    def claim(self) -> Claim:
        within = "" if self.tolerance is None else f", to within {self.tolerance}"
        title = f"The model gives the outputs of {self.function_name}{within}."
        proof = Proof(self.model_name, length=Integer(min=1, default=1))
        register = proof.claim(lambda: self.model, name=self.function_name, title=title)
        return register(self._statement)

    def check(self, parameters: Mapping[str, Any], **options: Any) -> Result:
        return self.explained(check(self.claim, parameters, **options))

    def explained(self, result: Result) -> Result:
        """A refutation also says where the fault is, and by how much."""
        if result.counterexample is None:
            return result
        margin = self._margin_on(result.counterexample.variables[0]["tokens"], result.arithmetic)
        values = {} if margin is None else {"margin on the counterexample": margin}
        over_the_reals = result.verdict == "refuted" and result.rounding_model is None
        fault = "design" if over_the_reals else result.fault
        return replace(result, values={**result.values, **values}, fault=fault)

    def require_checkable(
        self, lengths: Sequence[int], *, sample: int | None, seed: int, max_inputs: int
    ) -> None:
        """Refuse at once a run that cannot finish, or that cannot fail.

        One length may well require nothing, as 1 does of a function that looks back. Not all may.
        """
        for length in (max(lengths), min(lengths)):
            as_input(self.model, self._sequences(length).element((0,) * length))
        size, length = self._vocabulary.size, max(lengths)
        if sample is None and size**length > max_inputs:
            raise InputError(
                f"length {length} has {size}^{length} inputs, which is more than {max_inputs:,}; "
                "try some with --sample N, or raise --max-inputs"
            )
        tried = (x for n in lengths for x in _elements(self._sequences(n), sample, seed))
        if all(output is None for tokens in tried for output in self._outputs(tokens).values()):
            raise InputError(
                f"{self.function_name} gives only None on these inputs, so no model could fail"
            )

    @cached_property
    def _vocabulary(self) -> Domain:
        """Every token but BOS. Those of a kind are indexed, as there may be too many to list."""
        embedding = self.model.embedding
        assert embedding is not None
        single = [token for token in embedding.tokens if token != self.model.bos]
        parts = [domains.as_domain(single)] if single else []
        for kind, tables in embedding.kinds.items():
            entries = [domains.as_domain(list(table)) for table in ([kind], *tables)]
            parts.append(domains.product(entries, tuple))
        if not parts:
            raise InputError("the model has no token but BOS")
        return _union(parts)

    def _sequences(self, length: int) -> Domain:
        return domains.sequences(self._vocabulary, length)

    @cached_property
    def _labels(self) -> dict[Any, int]:
        """The index of each label's logit. It is empty if the output is a number."""
        labels = self.model.readout.labels if self.model.readout else None
        return {_typed(as_operand(label)): index for index, label in enumerate(labels or ())}

    def _label_for(self, operand: Real | bool) -> Any:
        """False names the label 0, as in Python, and 1/10 the label that was the float 0.1."""
        number = Real(int(operand) if isinstance(operand, bool) else operand)
        for label in self.model.readout.labels or () if self.model.readout else ():
            if isinstance(label, int) and number == int(label):
                return as_operand(label)
            if isinstance(label, Fraction) and abs(number) < 2**53 and float(number) == label:
                return as_operand(label)
        return operand

    @cached_property
    def _look_alike(self) -> bool:
        labels = self.model.readout.labels if self.model.readout else None
        return any(isinstance(x, str) and spelled(x) is not None for x in labels or ())

    @cached_property
    def _shortest_rough(self) -> float:
        """From this length on there are so many inputs that a margin is taken from float64."""
        size = self._vocabulary.size
        return next(n for n in count() if size**n > MAX_FINE_MARGINS) if size > 1 else inf

    def _statement(self, length: int) -> Statement:
        domain = domains.assignments({"tokens": self._sequences(length)})
        values = {} if self.tolerance is None else {"tolerance": self.tolerance}
        return WithMargins(domain, lambda tokens: tokens, self._conditions, values)

    def _conditions(self, run: Run, tokens: Sequence[Token]) -> Iterator[Condition]:
        yield eq(len(run.labels), len(tokens), about="there is an output for each token")
        outputs, at = self._outputs(tokens), self.model.readout.at if self.model.readout else -1
        place = at - self.model.first_input_row if at >= 0 else at + len(tokens)
        if at != -1 and outputs.get(place, True) is None:
            raise InputError(
                f"the model answers in row {at}, where {self.function_name} gives None"
            )
        for index, output in outputs.items():
            if output is not None:
                compare = self._same_label if self._labels else self._same_number
                yield compare(run, index, output, self._operand(output, tokens))

    def _outputs(self, tokens: Sequence[Token]) -> Mapping[int | None, Any]:
        """By the index of their token. The answer, wherever it is read, has the index None."""
        outputs = unpacked(self.function(copied(list(tokens), float)))  # A fraction was a float.
        is_list = isinstance(outputs, list | tuple | range)
        if is_list and len(outputs) == len(tokens):
            if self.model.readout and 0 <= self.model.readout.at < self.model.first_input_row:
                raise InputError(
                    f"it answers in the BOS row, so {self.function_name} must give just the answer"
                )
            return dict(enumerate(outputs))
        could_be_several = is_list or isinstance(outputs, str)
        if isinstance(outputs, list | range | Iterator | Mapping) or (
            could_be_several and _typed(as_operand(outputs)) not in self._labels
        ):
            raise InputError(
                f"{self.function_name}({brief(list(tokens))}) is {brief(outputs)}, but must be a "
                f"list of length {len(tokens)}: an output or None for each token, and none for "
                "BOS; or else just the model's answer"
            )
        return {None: outputs}

    def _read(self, run: Run, index: int | None) -> tuple[Any, int, str]:
        """What the model gives, in which row, and what that is called."""
        if index is None:
            assert self.model.readout is not None
            return run.label, run._row(self.model.readout.at), "the answer"
        return run.labels[index], self.model.first_input_row + index, f"output {index}"

    def _operand(self, output: Any, tokens: Sequence[Token]) -> Any:
        """An output of another kind than the model's is a slip, and says nothing of the model."""
        kinds = {kind for kind, _ in self._labels} or {Real}
        operand = _exact(output)
        if type(operand) is bool and not self._labels:  # RASP gives False for 0.
            return Real(int(operand))
        if type(operand) not in kinds:
            raise InputError(
                f"{self.function_name}({brief(list(tokens))}) has the output {brief(output)}, but "
                f"the model's is {' or '.join(sorted(_KINDS[kind] for kind in kinds))}"
            )
        if (
            self._labels
            and isinstance(operand, Real | bool)
            and _typed(operand) not in self._labels
        ):
            return self._label_for(operand)
        return operand

    def _same_label(self, run: Run, index: int | None, output: Any, wanted: Any) -> Condition:
        label, row, name = self._read(run, index)
        found, column = as_operand(label), self._labels.get(_typed(wanted))
        about = f"{name} is {brief(output)}"
        # Labels such as "1", "01" and 1 would be taken for a slip, so those are quoted.
        sides = (repr(found), repr(wanted)) if self._look_alike else (found, wanted)
        if column is None:
            return Measured("==", sides, f"{about}, which is no label of the model", None)
        rough = _typed(found) == _typed(wanted) and (
            len(run.labels) >= self._shortest_rough or is_costly(self.model, len(run.labels))
        )
        lead = rough_lead(run, row) if rough else None
        return Measured("==", sides, about, _lead(run, row, column) if lead is None else lead)

    def _same_number(self, run: Run, index: int | None, output: Any, wanted: Real) -> Condition:
        number, _, name = self._read(run, index)
        found = Real(number)
        shown = output if _is_float(output) else brief(wanted)
        if self.tolerance is None:
            note = " (a float, so its binary value)" if _is_float(output) else ""
            about = f"{name} is exactly {shown}{note}; to allow an error, give --tolerance"
            return Measured("==", (found, wanted), about, None)
        low, high = wanted - self.tolerance, wanted + self.tolerance
        about = f"{name} is within the tolerance of {shown}"
        return Measured("<=", (low, found, high), about, smaller(found - low, high - found))

    def _margin_on(self, tokens: Sequence[Token], arithmetic: str) -> Real | None:
        try:
            conditions = self._conditions(run(self.model, tokens, arithmetic=arithmetic), tokens)
            margins = [each.margin for each in conditions if isinstance(each, Measured)]
        except (NoAnswer, Undecided):
            return None
        known = [margin for margin in margins if margin is not None]
        return reduce(smaller, known) if 0 < len(known) == len(margins) else None


def _lead(run: Run, row: int, column: int) -> Real | None:
    """One label's logit less the largest of the others."""
    try:
        logits = list(run._logits(row))
    except NoAnswer:  # An infinite logit leaves no margin, though the label may be right.
        return None
    own = logits.pop(column)
    # Most rivals are one and the same number, which needs enclosing only once.
    rivals = {id(logit): logit for logit in logits}.values()
    return at_hand(own + reduce(smaller, (-logit for logit in rivals))) if rivals else None


def _is_float(value: Any) -> bool:
    return isinstance(value, float | np.floating)


def _exact(value: Any) -> Any:
    """An output as conditions take it, or None if it is no label and no real number."""
    if _is_float(value):
        return binary_value(value) if np.isfinite(value) else None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bool | list | tuple) or is_number(value):
        return as_operand(value)
    return None


def _typed(operand: Any) -> tuple[type, str]:
    """A key under which True and 1 differ, as they do not in Python."""
    return type(operand), repr(operand)


def _union(parts: Sequence[Domain]) -> Domain:
    def element(digits: domains.Digits) -> Any:
        (index,) = digits
        for part in parts:
            if index < part.size:
                break
            index -= part.size
        return part.element(part.digits(index))

    return Domain((sum(part.size for part in parts),), element)


def _elements(domain: Domain, sample: int | None, seed: int) -> Iterable[Any]:
    if sample is not None and 0 < sample < domain.size:
        return map(domain.element, domain.sample(sample, seed))
    return (domain.element(domain.digits(index)) for index in range(domain.size))
