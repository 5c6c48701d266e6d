"""A graph's programs as an arithmetic runs them: with an inner format, or with fused kernels.

These have steps that no stored program has. "round" takes a value to the main format. "layer-norm"
and "rms-norm" take the lines of a matrix, a gain and a bias. "squared-deviations" sums, for each
line, the squares of its entries less their mean.
"""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.engine.graph.fusions import SOFTMAXES, Fusions, NormKernel
from exactformer.engine.graph.segments import broadcast, in_segments, unchecked
from exactformer.errors import InputError
from exactformer.model.graph import Programs
from exactformer.model.tensor_programs import ACTIVATIONS, Program, Role, Step, Tensor, Type

_ONE, _ZERO = Tensor(np.ones(())), Tensor(np.zeros(()))


def refusal(arithmetic: Arithmetic) -> str | None:
    """Why no graph can be run in it."""
    stated = arithmetic.evaluations[0]
    reasons = {
        "divides where its module does; leave out divide-last": stated.divides_last,
        "scales where its module does; leave out scale-first": stated.scales_first,
        "has the angles that PyTorch computed; leave out rounded-angles": stated.rounds_angles,
    }
    given = (f"an imported graph {reason}" for reason, applies in reasons.items() if applies)
    return next(given, None) if stated.models == "rounding" else None


def as_run_by(arithmetic: Arithmetic, programs: Programs) -> Programs:
    if reason := refusal(arithmetic):
        raise InputError(reason)
    widens, fuses = arithmetic.inner is not arithmetic, arithmetic.models == "roundings"
    is_sharp = arithmetic.rougher is not None
    return _variant(programs, widens, fuses, is_sharp) if widens or fuses else programs


class _Variant(Programs):
    def __init__(self, stored: Programs, widens: bool, fuses: bool, is_sharp: bool) -> None:
        super().__init__(stored.vocabulary, [*stored.tensors, _ONE, _ZERO], stored.by_length)
        self._options, self._is_sharp = (widens, fuses), is_sharp
        self._rewritten: dict[int, Program] = {}

    def at(self, length: int) -> Program:
        if length not in self._rewritten:
            program = _Rewriting(super().at(length), self.tensors, *self._options).program
            self._rewritten[length] = in_segments(program) if self._is_sharp else program
        return self._rewritten[length]


_variant = lru_cache(maxsize=4)(_Variant)


class _Rewriting:
    def __init__(
        self, stored: Program, tensors: Sequence[Tensor], widens: bool, fuses: bool
    ) -> None:
        self._stored, self._found = stored, Fusions(stored)
        self._regions: dict[int, int] = {}
        """For each step that is computed in the inner format, which norm or head it is part of."""
        self._weighted: set[int] = set()
        self._narrowed: set[tuple[int, int]] = set()
        """A weighted sum, and its weights that a kernel may round to the main format."""
        self._roles: dict[int, Role] = {}
        self._norms: dict[int, NormKernel] = {}
        self._deviating: dict[int, int] = {}
        if widens:
            self._find_regions(fuses)
        if fuses:
            self._find_kernels()
        self.program = Program(stored.types[0].shape[0], tensors)
        self.program.work, self.program.largest = stored.work, stored.largest
        self._new, self._rounded = {0: 0}, dict[int, int]()
        for value in self._needed():
            self._new[value] = self._rewritten(value)
        self._read(len(stored.steps), None)

    def _find_regions(self, in_any_order: bool) -> None:
        found = self._found
        regions = [{value} for value in found.all(*ACTIVATIONS, *SOFTMAXES)]
        for steps, weighted in found.norms():
            regions.append(steps - set(weighted) if in_any_order else steps)
            self._weighted.update(weighted)
        regions += [{*head.products, *head.between, head.mix} for head in found.heads()]
        self._regions = {x: number for number, steps in enumerate(regions) for x in steps}
        # A view only moves its numbers, so they are rounded where they are next used.
        for view in found.all("view"):
            self._regions.pop(view, None)
            if (source := found[view].operands[0]) in self._regions:
                self._regions[view] = self._regions[source]

    def _find_kernels(self) -> None:
        found = self._found
        self._norms = {norm.result: norm for norm in found.norm_kernels()}
        for value in found.all("dot"):
            left, right = found[value].operands
            if left == right and (lines := found.uncentred(left)) is not None:
                self._deviating[value] = lines
        for head in found.heads():
            if found[found.source(found[head.mix].operands[0])].operation not in SOFTMAXES:
                self._narrowed.add((head.mix, found[head.mix].operands[0]))
            if any(found[x].operation in SOFTMAXES for x in head.between):
                self._roles[head.mix] = Role(part="mix")
                for product in head.products:
                    role = Role(part="scores", number=found.scale_of(product)[1])
                    self._roles.setdefault(product, role)

    def _operands(self, value: int) -> Sequence[int]:
        if norm := self._norms.get(value):
            return [x for x in (norm.lines, norm.gain, norm.bias) if x is not None]
        return [self._deviating[value]] if value in self._deviating else self._found[value].operands

    def _needed(self) -> list[int]:
        needed = {len(self._stored.steps)}
        for value in range(len(self._stored.steps), 0, -1):
            needed.update(self._operands(value) if value in needed else ())
        return sorted(needed - {0})

    def _rewritten(self, value: int) -> int:
        step, result = self._found[value], self._stored.types[value]
        region = self._regions.get(value)
        if value in self._norms:
            return self._norm(self._norms[value], step.place)
        operands = []
        for operand in self._operands(value):
            is_weight = value in self._weighted and self._found.is_fixed(operand)
            is_narrowed = region is not None and (value, operand) in self._narrowed
            read = self._round if is_weight or is_narrowed else partial(self._read, region=region)
            operands.append(read(operand))
        role = self._roles.get(value, Role())._replace(is_inner=region is not None)
        operation = "squared-deviations" if value in self._deviating else step.operation
        return unchecked(
            self.program, Step(operation, tuple(operands), step.arguments, step.place, role), result
        )

    def _norm(self, norm: NormKernel, place: str) -> int:
        """It goes in and out of the inner format by itself."""
        lines, count = self._stored.types[norm.lines], len(self.program.tensors)
        operands, width = [self._read(norm.lines, None)], lines.shape[1]
        for vector, neutral in ((norm.gain, count - 2), (norm.bias, count - 1)):
            if vector is None:
                operands.append(
                    unchecked(self.program, Step("tensor", (), (neutral,)), Type((), False))
                )
            else:
                operands.append(
                    broadcast(self.program, self._read(vector, None), (width,), (width,))
                )
        operation, role = "layer-norm" if norm.centres else "rms-norm", Role(number=norm.epsilon)
        result = unchecked(self.program, Step(operation, tuple(operands), (), place, role), lines)
        shape = self._stored.types[norm.result].shape
        return broadcast(self.program, result, shape, shape)

    def _read(self, value: int, region: int | None) -> int:
        """What enters or leaves a region is a number of the main format, even a weight."""
        crosses = self._regions.get(value) != region and not self._found.is_literal(value)
        is_real = not self._stored.types[value].is_integer
        return self._round(value) if crosses and is_real else self._new[value]

    def _round(self, value: int) -> int:
        if value not in self._rounded:
            place = self._found[self._found.source(value)].place
            step = Step("round", (self._new[value],), (), place)
            self._rounded[value] = unchecked(self.program, step, self._stored.types[value])
        return self._rounded[value]
