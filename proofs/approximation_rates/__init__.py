"""After Jiang and Li, Approximation Rate of the Transformer Architecture for Sequence Modeling,
arXiv 2305.18475. The weights and instances are reconstructions, and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.approximation_rates import rank, self_weight, softmax  # noqa: F401
from exactformer.proofs.approximation_rates.construction import proof

__all__ = ["proof"]
