"""A claim at fixed parameters, and what it observes on given cases."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import product
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.conditions import as_operand, stated_by
from exactformer.claims.generation import Generates
from exactformer.claims.slips.memory import Memory, used_up
from exactformer.claims.statements import Statement, require_callable
from exactformer.engine.batches import Runs, Stopped
from exactformer.engine.fast.cost import is_costly
from exactformer.engine.fast.lanes import lanes_for
from exactformer.engine.forward import batch_size
from exactformer.engine.inputs import Batch, Input, as_input, embed_snapshots, snapshot
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, Undecided, brief
from exactformer.model.model import Model
from exactformer.reals.real import Real
from exactformer.values import copied

MAX_BATCH = 8192

Case = Mapping[str, Any]
"""A value for each of the statement's variables."""
Observation = Sequence[Any] | NoAnswer | Undecided
"""The conditions or the values that the statement gave, or what stopped it."""


@dataclass(frozen=True, eq=False)
class Instance:
    models: tuple[Model, ...]
    statement: Statement
    memory: Memory = field(init=False, repr=False)
    """What its functions could reach before any was called."""
    elements: Memory = field(init=False, repr=False)
    """The same for the objects in its domain."""

    def __post_init__(self) -> None:
        if not isinstance(self.statement, Statement):
            raise InputError(
                f"a claim must return a statement such as xf.forall, not {brief(self.statement)}"
            )
        if isinstance(self.statement, Generates) and len(self.models) != 1:
            raise InputError("xf.generates is a claim about one model")
        if bool(self.models) != (self.statement.input is not None):
            raise InputError("a claim has an input if it names a model, and otherwise has none")
        if self.statement.reads_only_the_answer and len(self.models) != 1:
            raise InputError("a lookup is a claim about one model")
        variables = list(self.first_cases(1)[0])
        runs = ["run"] * len(self.models)
        require_callable(self.statement.role, self.statement.observe, runs, variables)
        if self.statement.input is not None:
            require_callable("input", self.statement.input, [], variables)
        object.__setattr__(self, "memory", Memory(self.statement.functions))
        elements = Memory(self.statement.domain.listed, "the domain", self.memory.attributes)
        object.__setattr__(self, "elements", elements)
        for name, iterator in self.elements.iterators:
            raise used_up(name, iterator)
        self.memory.require_nothing_used_up()

    @property
    def only_row(self) -> int | None:
        """A lookup reads nothing but the answer, so it needs only the readout's row."""
        readout = self.models[0].readout if self.statement.reads_only_the_answer else None
        return readout.at if readout else None

    def first_cases(self, count: int) -> list[Case]:
        domain = self.statement.domain
        return [domain.element(domain.digits(i)) for i in range(min(count, domain.size))]

    def inputs(self, cases: Sequence[Case]) -> list[Input]:
        inputs = list(map(self._input, cases)) if self.models else []
        for model in self.models:  # Each model must accept them.
            inputs = [as_input(model, each) for each in inputs]
        return inputs

    def _input(self, case: Case) -> Sequence[Any]:
        assert self.statement.input is not None
        return snapshot(self.models[0], self.statement.input(**self._own_copy(case)))

    def batch_size(self, arithmetic: Arithmetic) -> int:
        """How many cases one whole pass should take."""
        rows = 1 if self.models and self.only_row is not None else None
        sizes = [batch_size(m, n, arithmetic, rows) for m, n in product(self.models, self._lengths)]
        return min([MAX_BATCH, *sizes])

    def cases_at_once(self, arithmetic: Arithmetic) -> int:
        """How many cases to observe together. Lanes take more than a whole pass does."""
        lanes = [lanes_for(m, n) for m, n in product(self.models, self._lengths)]
        if arithmetic is not EXACT:
            return self.batch_size(arithmetic)
        are_graphs = self.models and all(model.graph for model in self.models)
        if are_graphs or isinstance(self.statement, Generates):
            return self.batch_size(FLOAT_BALLS)
        return max(self.batch_size(EXACT) * (8 if self.is_costly else 1), min(lanes, default=0))

    @cached_property
    def is_costly(self) -> bool:
        """Whether the exact expressions of some model are too costly to be made unasked."""
        return any(is_costly(m, n) for m, n in product(self.models, self._lengths))

    @cached_property
    def _lengths(self) -> list[int]:
        """Of the first case's input and the last's, as inputs of varying length grow in between."""
        domain = self.statement.domain
        last = domain.element(tuple(radix - 1 for radix in domain.radices))
        return list(map(len, self.inputs([*self.first_cases(1), last])))

    def observe(
        self, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
    ) -> Iterator[Observation]:
        for case, runs in self.runs(cases, arithmetic, plain=plain):
            yield self.observed(case, runs)

    def observed(self, case: Case, runs: Sequence[Run] | Undecided) -> Observation:
        try:
            return runs if isinstance(runs, Exception) else self.read(runs, self._own_copy(case))
        except Stopped:
            raise
        except (NoAnswer, Undecided) as obstacle:
            return obstacle

    def runs(
        self, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
    ) -> Iterator[tuple[Case, list[Run] | Undecided]]:
        """Each case with a run of each model. It must be read before the next is taken."""
        input_of = self.statement.input
        inputs = list(map(self._input, cases)) if input_of else []
        shares: list[list[tuple[Runs, int]]] = [[] for _ in cases]
        for model, indices, batch in self._batches(inputs):
            runs = type(self.statement).passes(model, batch, arithmetic, self.only_row, plain)
            for place, index in enumerate(indices):
                shares[index].append((runs, place))
        for index, (case, share) in enumerate(zip(cases, shares, strict=True)):
            # A user's `input` may leave a note for `holds`, which a later case has overwritten.
            if input_of and self.memory.functions and self._input(case) != inputs[index]:
                raise InputError(
                    f"input gives something else when it is given {brief(dict(case))} again, "
                    "but must depend on its arguments alone; make what varies a variable"
                )
            try:
                yield case, [runs[place] for runs, place in share]
            except Stopped:
                raise
            except Undecided as obstacle:
                yield case, obstacle

    def _batches(self, inputs: Sequence[Sequence[Any]]) -> Iterator[tuple[Model, list[int], Batch]]:
        """For each model, the inputs of one length."""
        by_length = defaultdict(list)
        for index, each in enumerate(inputs):
            by_length[len(each)].append(index)
        for model, indices in product(self.models, by_length.values()):
            yield model, indices, embed_snapshots(model, [inputs[index] for index in indices])

    def read(self, runs: Sequence[Run], case: Case) -> Sequence[Any]:
        observe = partial(self.statement.observe, *runs, **case)
        if self.statement.role == "holds":
            return stated_by(observe, runs)
        values = observe()
        if isinstance(values, str) or not isinstance(values, Sequence | Generator):
            raise InputError(f"of must give a list of values, not {brief(values)}")
        return [value if type(value) is Real else as_operand(value) for value in values]

    def _own_copy(self, case: Case) -> Case:
        """A function that sorts or pops its argument must not change what the next one is given."""
        safe = self.statement.domain.frozen or self.statement.reads_only_the_answer
        return case if safe else copied(case)
