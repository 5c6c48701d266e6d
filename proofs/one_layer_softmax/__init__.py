"""After Kajitsuka and Sato, Are Transformers with One Layer Self-Attention Using Low-Rank Weight
Matrices Universal Approximators?, arXiv 2307.14023. The weights and constants are reconstructions,
and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.one_layer_softmax import boltzmann, hardmax, rank_one, universality  # noqa: F401
from exactformer.proofs.one_layer_softmax.construction import proof

__all__ = ["proof"]
