"""The operations of a graph that a kernel may arrange in more ways than the graph shows."""

from collections.abc import Sequence

import numpy as np

from exactformer.arithmetic.any_order.norms import Moments
from exactformer.arithmetic.base import Array, Mask
from exactformer.engine.graph.circuit import Group
from exactformer.engine.graph.lowering import affine_of
from exactformer.engine.graph.operations import Operations
from exactformer.engine.kernels.affine_forms import AffineAlgebra, AffineForm
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.errors import located
from exactformer.model.tensor_programs import Step, Tensor
from exactformer.reals.real import Real, binary_value

ROWS_AT_ONCE = 64


class AnyOrderOperations(Operations):
    def __init__(self, algebra: AnyOrderAlgebra, undecided: Mask, *, is_inner: bool) -> None:
        self._bounds, self._outer = algebra.inner if is_inner else algebra, algebra
        super().__init__(self._bounds, undecided)

    def __call__(self, group: Group, operands: Sequence[Array]) -> Array:
        algebra, outer, numbers = self._bounds, self._outer, self._bounds.numbers
        match group.role.part or group.operation, operands:
            case "layer-norm" | "rms-norm", [x, gain, bias]:
                centres, epsilon = group.operation == "layer-norm", binary_value(group.role.number)
                return algebra.normalised(x, centres, epsilon, gain, bias)
            case "rows", _:
                return self._segment(group, operands)
            case "squared-deviations", [x]:
                return algebra.scaled(
                    Moments(numbers, x, True).computed_variance(), Real(x.shape[-1])
                )
            case "scores", [queries, keys]:
                scale = numbers.array([binary_value(group.role.number)])
                return outer.heads.unscaled(queries, keys, scale)[..., None]
            case "softmax" | "safe-softmax", [x, allowed]:
                if group.operation == "softmax":
                    self._some(allowed != 0)
                weights, lift = outer.heads.softmax(x, allowed != 0)
                outer.lift = max(outer.lift, lift)
                return weights
            case "mix", [weights, values]:
                return outer.heads.mixed(weights, values, outer.lift)[..., None]
            case "multiply", [x, y] if np.array_equal(group.operands[0], group.operands[1]):
                return numbers.relu(numbers.multiply(x, y))  # No rounding changes a sign.
        return super().__call__(group, operands)

    def _segment(self, group: Group, operands: Sequence[Array]) -> Array:
        """A few inputs at a time, as each number has a slope for each unknown."""
        count, lines = max(map(len, operands)), operands[0].shape[1]
        is_fixed = [bool((x <= 0).all()) for x in group.operands]
        flat = [
            np.broadcast_to(x, (count, *x.shape[1:])).reshape(count * lines, -1) for x in operands
        ]
        results = []
        for start in range(0, count * lines, ROWS_AT_ONCE):
            given = [x[None, start : start + ROWS_AT_ONCE] for x in flat]
            forms = AffineAlgebra(self._outer)
            values = [
                forms.constant(x) if fixed else forms.unknown(x)
                for x, fixed in zip(given, is_fixed, strict=True)
            ]
            *steps, output = group.role.steps
            for step in steps:
                with located(step.place or step.operation):
                    values.append(
                        _form(forms, step, [values[x] for x in step.operands], group.argument)
                    )
            results.append(np.concatenate([values[x].bounds[0] for x in output.operands], axis=-1))
        return np.concatenate(results).reshape(count, lines, -1)


def _form(
    forms: AffineAlgebra, step: Step, given: Sequence[AffineForm], tensors: Sequence[Tensor]
) -> AffineForm:
    forms = forms.inner if step.role.is_inner else forms
    match step.operation, given:
        case "linear", [x]:
            return forms.summed([(x, affine_of(*(tensors[i] for i in step.arguments)))])
        case "layer-norm" | "rms-norm", [x, gain, bias]:
            centres, epsilon = step.operation == "layer-norm", binary_value(step.role.number)
            return forms.normalised(x, centres, epsilon, gain.bounds, bias.bounds)
        case "add" | "subtract", [x, y]:
            return forms.added(x, y if step.operation == "add" else -y)
        case "multiply", [x, y]:
            return forms.multiplied(x, y)
        case "divide", [x, y]:
            return forms.divided(x, y)
        case "sum" | "sqrt" | "round", [x]:
            return {"sum": forms.total, "sqrt": forms.root, "round": forms.rounded}[step.operation](
                x
            )
    return forms.activated(step.operation, *given)
