"""What a real kernel computes at once, where the reference pass takes stated steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from exactformer.arithmetic.base import Array, Indices
from exactformer.engine.linear import Algebra
from exactformer.model.activations import Activation
from exactformer.model.layers import Affine
from exactformer.model.programs import Attend
from exactformer.reals.real import Real


@dataclass(frozen=True)
class Edges:
    """Some rows of a head that each read equally many rows. The arrays are indexed by input, row,
    neighbour and coordinate, and an axis along which one does not vary has length 1."""

    head: Attend
    scale: Real
    places: Indices
    reads: Indices
    queries: Array
    keys: Array
    values: Array
    bias: Array | None
    factors: Array | None
    """These two are by row and neighbour, and are numbers of the inner arithmetic."""


class Kernels(Algebra, ABC):
    @abstractmethod
    def summed(self, parts: Sequence[tuple[Array, Affine]], residual: Array | None) -> Array:
        """The sum of some affine maps, as of a layer's heads, and of a residual."""

    @abstractmethod
    def normalised(
        self, x: Array, centres: bool, epsilon: Real, gain: Array | None, bias: Array | None
    ) -> Array: ...

    @abstractmethod
    def activated(self, activation: Activation, x: Array) -> Array: ...

    @abstractmethod
    def attended(self, edges: Edges) -> tuple[Array, Array | None, Array]:
        """The scores, the weights, and the weighted sums."""

    @abstractmethod
    def unmasked(
        self, parts: Sequence[Edges], queries: Array, keys: Array, values: Array, results: Array
    ) -> Array:
        """The results of a head, given that a kernel computes on its masked edges too."""
