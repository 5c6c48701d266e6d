"""A claim at fixed parameters, and what it observes on given cases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.conditions import as_operand, conditions_in
from exactformer.claims.reduction import Reduction, Unfit
from exactformer.claims.statements import Distinct, Lookup, Statement
from exactformer.engine.forward import Trace, batch_size, forward
from exactformer.engine.inputs import Input, as_input, embed
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, Undecided, brief
from exactformer.model.model import Model

Case = Mapping[str, Any]
"""A value for each of the statement's variables."""
Observation = Sequence[Any] | NoAnswer | Undecided
"""The conditions or the values that the statement gave, or what stopped it."""


@dataclass(frozen=True)
class Instance:
    models: tuple[Model, ...]
    statement: Statement

    def __post_init__(self) -> None:
        if not isinstance(self.statement, Statement):
            raise InputError(
                f"a claim must return a statement such as xf.forall, not {brief(self.statement)}"
            )
        if bool(self.models) != (self.statement.input is not None):
            raise InputError("a claim has an input if it names a model, and otherwise has none")
        if isinstance(self.statement, Lookup) and len(self.models) != 1:
            raise InputError("a lookup is a claim about one model")

    @cached_property
    def reduction(self) -> Reduction:
        if not isinstance(self.statement, Lookup):
            raise Unfit("the claim is not an xf.lookup")
        return Reduction(self.models[0], self.statement.table)

    @property
    def only_row(self) -> int | None:
        """A lookup reads nothing but the answer, so it needs only the readout's row."""
        readout = self.models[0].readout
        return readout.at if readout and isinstance(self.statement, Lookup) else None

    def inputs(self, cases: Sequence[Case]) -> list[Input]:
        if self.statement.input is None:
            return []
        inputs = [self.statement.input(**case) for case in cases]
        for model in self.models:  # Each model must accept them.
            inputs = [as_input(model, each) for each in inputs]
        return inputs

    def batch_size(self, case: Case, arithmetic: Arithmetic) -> int:
        rows = 1 if self.models and self.only_row is not None else None
        lengths = map(len, self.inputs([case]))
        sizes = [batch_size(m, length, arithmetic, rows) for length in lengths for m in self.models]
        return min([8192, *sizes])

    def observe(
        self, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
    ) -> Iterator[Observation]:
        inputs = self.inputs(cases)
        by_length = defaultdict(list)
        for index, each in enumerate(inputs):
            by_length[len(each)].append(index)
        shares: list[list[tuple[Trace, int]]] = [[] for _ in cases]
        for model in self.models:
            for indices in by_length.values():
                batch = embed(model, [inputs[index] for index in indices])
                trace = forward(model, batch, arithmetic, only_row=self.only_row, plain=plain)
                for place, index in enumerate(indices):
                    shares[index].append((trace, place))
        for case, share in zip(cases, shares, strict=True):
            try:
                yield self._read(self.statement.observe(*(Run(*each) for each in share), **case))
            except (NoAnswer, Undecided) as obstacle:
                yield obstacle

    def _read(self, result: Any) -> Sequence[Any]:
        if not isinstance(self.statement, Distinct):
            return list(conditions_in(result))
        if isinstance(result, str) or not isinstance(result, Sequence | Iterator):
            raise InputError(f"of must give a list of values, not {brief(result)}")
        return [as_operand(value) for value in result]
