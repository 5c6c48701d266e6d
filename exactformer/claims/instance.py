"""A claim at fixed parameters, and what it observes on given cases."""

import inspect
from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.conditions import as_operand, stated_by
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
        variables = list(self.first_cases(1)[0])
        role = "of" if isinstance(self.statement, Distinct) else "holds"
        _require_callable(role, self.statement.observe, len(self.models), variables)
        if self.statement.input is not None:
            _require_callable("input", self.statement.input, 0, variables)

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

    def first_cases(self, count: int) -> list[Case]:
        domain = self.statement.domain
        return [domain.element(domain.digits(i)) for i in range(min(count, domain.size))]

    def inputs(self, cases: Sequence[Case]) -> list[Input]:
        if self.statement.input is None:
            return []
        inputs = [self.statement.input(**self._own_copy(case)) for case in cases]
        for model in self.models:  # Each model must accept them.
            inputs = [as_input(model, each) for each in inputs]
        return inputs

    def batch_size(self, arithmetic: Arithmetic) -> int:
        """Judged by the first case and the last, as inputs of varying length grow in between."""
        domain = self.statement.domain
        last = domain.element(tuple(radix - 1 for radix in domain.radices))
        rows = 1 if self.models and self.only_row is not None else None
        lengths = map(len, self.inputs([*self.first_cases(1), last]))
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
                yield self._read([Run(*each) for each in share], case)
            except (NoAnswer, Undecided) as obstacle:
                yield obstacle

    def _read(self, runs: Sequence[Run], case: Case) -> Sequence[Any]:
        observe = partial(self.statement.observe, *runs, **self._own_copy(case))
        if not isinstance(self.statement, Distinct):
            return stated_by(observe)
        values = observe()
        if isinstance(values, str) or not isinstance(values, Sequence | Generator):
            raise InputError(f"of must give a list of values, not {brief(values)}")
        return [as_operand(value) for value in values]

    def _own_copy(self, case: Case) -> Case:
        """A function that sorts or pops its argument must not change what the next one is given."""
        return case if isinstance(self.statement, Lookup) else _copied(case)


def _copied(value: Any) -> Any:
    if type(value) is dict:
        return {name: _copied(part) for name, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_copied, value))
    return value.copy() if isinstance(value, set | np.ndarray) else value


def _require_callable(role: str, function: Any, runs: int, variables: Sequence[str]) -> None:
    try:
        inspect.signature(function).bind(*[None] * runs, **dict.fromkeys(variables))
    except TypeError:
        arguments = ", ".join(["run"] * runs + list(variables))
        raise InputError(f"{role} must be a function that takes ({arguments})") from None
