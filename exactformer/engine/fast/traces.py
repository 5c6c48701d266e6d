"""A whole trace, by the fastest arithmetic that gives the same one."""

from contextlib import suppress

from exactformer.arithmetic.base import Arithmetic, OutOfRange
from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.scalar import Tabulated
from exactformer.engine.fast.dense import DenseAlgebra, has_dense_map
from exactformer.engine.forward import Trace, forward, forward_in, forward_on
from exactformer.engine.inputs import Batch
from exactformer.engine.linear import Algebra
from exactformer.fast_paths import take
from exactformer.model.model import Model


def quick_forward(
    model: Model, batch: Batch, arithmetic: Arithmetic, only_row: int | None = None
) -> Trace:
    """As `forward`, but with those fast paths too that leave some products out of the trace."""
    if arithmetic is not EXACT:
        return forward(model, batch, arithmetic, only_row=only_row)
    if has_dense_map(model):
        with suppress(OutOfRange):
            dense = DenseAlgebra()
            trace = forward_in(dense, model, batch.state(dense), only_row)
            take("flint-matrices")
            return trace
    algebra = Algebra(Tabulated(EXACT), by_sign=True)
    return forward_on(algebra, model, batch, only_row)
