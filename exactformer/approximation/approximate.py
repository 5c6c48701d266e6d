"""From a target and an ε to a network, its cost, and a verdict on its error."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import islice
from typing import Any

from flint import fmpq

from exactformer.approximation import outputs
from exactformer.approximation.assembly import Construction, assemble, cost, precision
from exactformer.approximation.distance import distance
from exactformer.approximation.grid import Cell, Grid
from exactformer.approximation.intervals import Interval, absolute, hull, point
from exactformer.approximation.resolution import Sample
from exactformer.approximation.targets import Target
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.budget import Budget, current_budget, spending
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import InputError, Undecided, brief, located
from exactformer.model.layers import Vector
from exactformer.model.model import Model
from exactformer.reals.real import Real
from exactformer.verdicts import core

MAX_CELLS = 256
MAX_NORM = 16
MAX_EPSILON_BITS = 40
CONFIRMED_BITS = 32
ATTEMPTS = 3
NOT_BELOW = "the bound is not below ε"
AIM = 0.8
"""δ is chosen for this share of ε. The rest is for the ramps, and for the slack in the bound."""


@dataclass(frozen=True)
class Example:
    """The rows that `run` takes for the centre of a cell, and each token's output on its core."""

    input: list[Vector]
    output: list[Vector]


@dataclass(frozen=True, kw_only=True)
class Approximation:
    """A network and its cost. The fields from `bound` on are None if it was not built."""

    target: str
    construction: str
    tokens: int
    dimension: int
    norm: int
    epsilon: Fraction
    verdict: str
    """Whether the error is below ε: "verified", or "undecided" for a `reason`."""
    reason: str | None
    delta: Fraction
    layers: int
    parameters: int
    bits: int
    bound: Fraction | None = None
    lower_bound: Fraction | None = None
    ramp: Fraction | None = None
    exact_in_float64: bool | None = None
    model: Model | None = field(default=None, repr=False)
    cells: Sequence[Example] | None = field(default=None, repr=False)


def approximate(
    target: str,
    epsilon: Any,
    *,
    norm: int = 2,
    construction: str = "bigbird",
    dimension: int = 1,
    pattern: Any = None,
    max_cells: int = MAX_CELLS,
    budget: Budget | None = None,
) -> Approximation:
    """Build a softmax and ReLU network within `epsilon` of the target in L^norm([0, 1]^(n×d)).

    `target` has a formula in x1, x2, … for each entry of each token, as in "x1*x2, abs(x1-x2)". If
    the grid has over `max_cells` cells, nothing is built, and the result gives the cost alone.
    """
    tolerance = _tolerance(epsilon)
    _require_integer("the norm", norm, 1, MAX_NORM)
    _require_integer("the dimension", dimension, 1)
    _require_integer("max_cells", max_cells, 0)
    if pattern is not None and construction != "sparse":
        raise InputError("only the sparse construction takes a pattern")
    builder = Construction(construction, {} if pattern is None else {"pattern": pattern})
    task = _Task(Target(target, dimension), builder, norm, tolerance)
    attempts: list[Approximation] = []
    with spending(budget or current_budget()):
        for steps in islice(Sample(task.target, norm).steps(AIM * float(tolerance)), ATTEMPTS):
            planned = task.planned(steps, max_cells)
            if planned.reason is not None and attempts:
                return replace(attempts[-1], reason=f"{NOT_BELOW}; at a smaller δ {planned.reason}")
            if planned.reason is not None:
                return planned
            attempts.append(task.built(planned))
            if attempts[-1].verdict == "verified":
                break
    return attempts[-1]


def certify(
    model: Model, target: Target, grid: Grid, p: int, epsilon: fmpq, bits: int
) -> tuple[Interval, dict[Cell, list[Interval]]]:
    """Bounds on the error of any weights, and their output on each core, by balls of `bits`."""
    anywhere = [outputs.clamp_range(model, column) for column in range(grid.d)]
    on_cores = dict(outputs.on_cores(model, grid, anywhere, bits))
    return distance(target, grid, on_cores, anywhere, p, epsilon), on_cores


@dataclass(frozen=True)
class _Task:
    target: Target
    construction: Construction
    p: int
    epsilon: fmpq

    def planned(self, steps: int, max_cells: int) -> Approximation:
        """The cost, with a `reason` if it is too high."""
        grid = self._grid(steps)
        size, reason = self.construction.size(grid), None
        if steps**self.target.size > max_cells:
            reason = f"the grid has more than {max_cells:,} cells; raise --max-cells"
        elif size.bits > current_budget().bits:
            reason = f"the ids take more than {current_budget().bits:,} bits; raise --max-bits"
        layers, parameters = cost(grid, size)
        return Approximation(
            target=self.target.text,
            construction=self.construction.name,
            tokens=grid.n,
            dimension=grid.d,
            norm=self.p,
            epsilon=_fraction(self.epsilon),
            verdict="undecided",
            reason=reason,
            delta=Fraction(1, steps),
            layers=layers,
            parameters=parameters,
            bits=size.bits,
        )

    def built(self, planned: Approximation) -> Approximation:
        grid = self._grid(planned.delta.denominator)
        values = {cell: self._at(grid.centre(cell)) for cell in grid.cells()}
        clamp = hull(point(value) for entries in values.values() for value in entries)
        model = assemble(self.construction, grid, values, clamp)
        # The lookup multiplies the radius of an id's ball by a value.
        value_bits = (absolute(clamp).high / self._unit).ceil().bit_length()
        bits = precision(grid, self.construction.size(grid)) + value_bits
        error, on_cores = certify(model, self.target, grid, self.p, self.epsilon, bits)
        for cell in values:
            self._confirm(values[cell], on_cores[cell])
        examples = [_example(model, grid, cell, values[cell]) for cell in values]
        verdict = core.below(error.high, self.epsilon)
        return replace(
            planned,
            verdict=verdict,
            reason=None if verdict == "verified" else f"{NOT_BELOW} on any of {ATTEMPTS} grids",
            bound=_fraction(error.high),
            lower_bound=_fraction(error.low),
            ramp=_fraction(grid.ramp / grid.steps),
            exact_in_float64=_exact_in_float64(model, grid, examples),
            model=model,
            cells=examples,
        )

    def _grid(self, steps: int) -> Grid:
        """The ramps fill under nd · ramp of the cube. They get 1/64 of ε^p."""
        (low, high), size = self.target.range, self.target.size
        ramp = _power_of_two_below(
            fmpq(1, 64 * size**2) / (1 + (high - low) / self.epsilon) ** self.p
        )
        return Grid(self.target.n, self.target.d, steps, ramp)

    def _at(self, x: Sequence[fmpq]) -> list[fmpq]:
        box = tuple(map(point, x))
        found, unit = (entry.on(box) for entry in self.target.entries), self._unit
        return [((low + high + unit) / (2 * unit)).floor() * unit for low, high in found]

    @property
    def _unit(self) -> fmpq:
        """Values have no more bits than ε calls for, so that floats hold them beside an id."""
        return _power_of_two_below(self.epsilon / 16 / self.target.size)

    def _confirm(self, values: Sequence[fmpq], found: Sequence[Interval]) -> None:
        """The values are reported as a cell's output, so the weights must be seen to give them."""
        for value, (low, high) in zip(values, found, strict=True):
            if not low <= value <= high < low + self._unit / 2**CONFIRMED_BITS:
                raise Undecided("ball arithmetic does not confirm the network's output on a cell")


def _example(model: Model, grid: Grid, cell: Cell, values: Sequence[fmpq]) -> Example:
    output = [tuple(map(Real, token)) for token in grid.tokens(values)]
    return Example(grid.rows(model, grid.centre(cell)), output)


def _exact_in_float64(model: Model, grid: Grid, examples: Sequence[Example]) -> bool:
    trace = forward(model, embed(model, [x.input for x in examples]), arithmetic_named("float64"))
    found = map(trace.arithmetic.value, trace.steps[-1].state[:, -grid.n :, : grid.d].flat)
    wanted = (value for example in examples for row in example.output for value in row)
    return all(isinstance(x, Real) and x == y for x, y in zip(found, wanted, strict=True))


def _tolerance(epsilon: Any) -> fmpq:
    with located("epsilon"):
        exact = Real(epsilon).fraction()
        if not Fraction(1, 2**MAX_EPSILON_BITS) <= exact <= 2**MAX_EPSILON_BITS:
            limits = f"2^-{MAX_EPSILON_BITS} to 2^{MAX_EPSILON_BITS}"
            raise InputError(f"it must be a positive number, from {limits}, not {brief(epsilon)}")
    return fmpq(exact.numerator, exact.denominator)


def _require_integer(what: str, value: Any, least: int, most: int | None = None) -> None:
    if type(value) is not int or value < least or (most is not None and value > most):
        allowed = f"{least} or more" if most is None else f"from {least} to {most}"
        raise InputError(f"{what} must be an integer, {allowed}, not {brief(value)}")


def _power_of_two_below(x: fmpq) -> fmpq:
    """The largest that is at most x and at most 1."""
    return fmpq(1, 1 << ((1 / x).ceil() - 1).bit_length())


def _fraction(x: fmpq) -> Fraction:
    return Real(x).fraction()
