"""The operations of a graph that a kernel may arrange in more ways than the graph shows."""

from collections.abc import Sequence

import numpy as np

from exactformer.arithmetic.any_order.functions import deviations
from exactformer.arithmetic.base import Array, Mask
from exactformer.engine.graph.circuit import Group
from exactformer.engine.graph.operations import Operations
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.reals.real import Real, binary_value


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
            case "squared-deviations", [x]:
                return algebra.scaled(deviations(numbers, x, True)[1], Real(x.shape[-1]))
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
