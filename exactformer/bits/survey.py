"""What the exact run's numbers look like: their sizes, and whether they are binary fractions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import log

import numpy as np

from exactformer.arithmetic.base import Array
from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.scalar import Tabulated
from exactformer.claims.conditions import eq
from exactformer.claims.instance import Instance
from exactformer.claims.statements import forall
from exactformer.engine.fast.balls import ball_bits, ball_forward
from exactformer.engine.fast.premises import FAST
from exactformer.engine.forward import Trace, forward
from exactformer.engine.inputs import Input, embed
from exactformer.engine.run import Run
from exactformer.reals.real import Real, enclose, rational, terms_of

MAX_INPUTS = 50_000
"""A larger domain is surveyed on a few evenly spaced inputs only."""
FEW_INPUTS = 16


@dataclass(frozen=True)
class Magnitudes:
    """log₂ of the least and the greatest non-zero size in a layer's state, and of its top score."""

    layer: str
    smallest: float | None
    largest: float | None
    largest_score: float | None


@dataclass(frozen=True)
class Bits:
    significand: int
    fraction: int


@dataclass(frozen=True, kw_only=True)
class Survey:
    inputs: int
    magnitudes: Sequence[Magnitudes]
    """For the claim's first model."""
    outputs: Bits | None
    """The widths that hold the outputs. If there are none, no width reproduces the run."""
    reproduction: Instance | None
    """The claim that the outputs are the exact ones, if they are binary and all were surveyed."""
    lossless: Bits | None
    """Widths from which no operation rounds on any input, if they are known."""
    longest: int
    """The most bits that a rational number of the run takes to write."""
    longest_given: int
    """The same, of the weights and the inputs alone."""

    @property
    def top_exponent(self) -> int:
        logs = [x or 0 for each in self.magnitudes for x in (each.largest, each.largest_score)]
        return int(max(logs))


def survey(instance: Instance, *, briefly: bool) -> Survey:
    domain = instance.statement.domain
    count = min(domain.size, FEW_INPUTS if len(domain.radices) < 200 else 2)
    if instance.is_costly:
        return _in_balls(instance)
    inputs, traces = _run(instance, count, instance.only_row)
    outputs = _output_bits(traces)
    if outputs and domain.size <= (count if briefly else MAX_INPUTS):
        inputs, traces = _run(instance, domain.size, None)
        outputs = _output_bits(traces)
    whole = outputs is not None and len(inputs) == domain.size
    # A family's idle members are not seen, and a norm takes other steps over the reals.
    all_seen = whole and all(FAST.covers(x) and not x.has_norm for x in instance.models)
    return Survey(
        inputs=len(inputs),
        magnitudes=_magnitudes([x for x in traces if x.model is instance.models[0]]),
        outputs=outputs,
        reproduction=_reproduction(instance, inputs, traces) if whole else None,
        lossless=_bits([x for t in traces for x in _all_numbers(t)]) if all_seen else None,
        longest=_longest(x for trace in traces for x in _all_numbers(trace)),
        longest_given=_longest(x for trace in traces for x in _given_numbers(trace)),
    )


def _in_balls(instance: Instance) -> Survey:
    """Only the sizes of the numbers, as their expressions are too costly."""
    model = instance.models[0]
    inputs = _spaced_inputs(instance, min(instance.statement.domain.size, 4))
    batches = [embed(model, [each]) for each in inputs]
    traces = [ball_forward(model, batch, ball_bits(model), instance.only_row) for batch in batches]
    longest = _longest(x for batch in batches for vector in batch.vectors for x in vector)
    return Survey(
        inputs=len(inputs),
        magnitudes=_magnitudes(traces),
        longest=longest,
        longest_given=longest,
        outputs=None,
        reproduction=None,
        lossless=None,
    )


def _spaced_inputs(instance: Instance, count: int) -> list[Input]:
    domain = instance.statement.domain
    indices = [i * (domain.size - 1) // max(1, count - 1) for i in range(count)]
    return instance.inputs([domain.element(domain.digits(index)) for index in indices])


def _run(instance: Instance, count: int, only_row: int | None) -> tuple[list[Input], list[Trace]]:
    inputs, size = _spaced_inputs(instance, count), instance.batch_size(EXACT)
    alike = [list(group) for _, group in groupby(inputs, len)]
    batches = [group[i : i + size] for group in alike for i in range(0, len(group), size)]
    return inputs, [
        forward(model, embed(model, batch), EXACT, only_row=only_row)
        for model in instance.models
        for batch in batches
    ]


def _distinct(trace: Trace, array: Array) -> list[Real]:
    elements = array.flat if array.dtype == object else np.unique(array)
    return [Real(trace.arithmetic.value(element)) for element in elements]


def _all_numbers(trace: Trace) -> Sequence[Real]:
    assert isinstance(trace.arithmetic, Tabulated)
    return trace.arithmetic.elements


def _given_numbers(trace: Trace) -> Iterator[Real]:
    assert isinstance(trace.arithmetic, Tabulated)
    return map(trace.arithmetic.elements.__getitem__, trace.arithmetic.constants)


def _longest(numbers: Iterable[Real]) -> int:
    """Up to about this width, rounding can still meet a part of a number for the first time."""
    return max((c.height_bits() for x in numbers for c in terms_of(x).values()), default=0)


def _output_bits(traces: Sequence[Trace]) -> Bits | None:
    arrays = [(trace, x) for trace in traces for x in (trace.steps[-1].state, trace.logits)]
    outputs = [x for trace, array in arrays if array is not None for x in _distinct(trace, array)]
    return None if any(trace.undecided.any() for trace in traces) else _bits(outputs)


def _bits(numbers: Sequence[Real]) -> Bits | None:
    """The widths that hold all these numbers exactly, if they are binary fractions."""
    significand = fraction = 0
    for number in numbers:
        value = rational(number)
        if value is None or int(value.q).bit_count() > 1:
            return None
        top = abs(int(value.p))
        significand = max(significand, top.bit_length() - (top & -top).bit_length() + 1)
        fraction = max(fraction, value.q.bit_length() - 1)
    return Bits(significand, fraction)


def _reproduction(instance: Instance, inputs: Sequence[Input], traces: Sequence[Trace]) -> Instance:
    def outputs(run: Run) -> list[object]:
        trace, index = run._trace, run._index
        arrays = [x[index] for x in (trace.steps[-1].state, trace.logits) if x is not None]
        return [run._number(element) for array in arrays for element in array.flat]

    exact = [
        [outputs(Run(x, i)) for x in traces if x.model is model for i in range(len(x.undecided))]
        for model in instance.models
    ]
    statement = forall(
        i=range(len(inputs)),
        input=lambda i: inputs[i],
        holds=lambda *runs, i: eq(list(map(outputs, runs)), [each[i] for each in exact]),
    )
    return Instance(instance.models, statement)


def _magnitudes(traces: Sequence[Trace]) -> list[Magnitudes]:
    found = []
    for depth, name in enumerate(["input", *(layer.name for layer in traces[0].model.layers)]):
        state = [x for trace in traces for x in _logs(trace, trace.steps[depth].state)]
        blocks = [(t, b) for t in traces for head in t.steps[depth].heads for b in head.blocks]
        scores = [x for trace, block in blocks for x in _logs(trace, block.scores)]
        extremes = min(state, default=None), max(state, default=None), max(scores, default=None)
        found.append(Magnitudes(name, *extremes))
    return found


def _logs(trace: Trace, array: Array) -> list[float]:
    balls = [abs(enclose(x, 64)) for x in _distinct(trace, array)]
    return [float(ball.log()) / log(2) for ball in balls if ball > 0]
