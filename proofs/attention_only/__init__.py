"""After Hu, Liu, Chen, Wu and Liu, Universal Approximation with Softmax Attention,
arXiv 2504.15956. The weights and constants are reconstructions, and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.attention_only import one_layer, two_layers  # noqa: F401
from exactformer.proofs.attention_only.construction import proof

__all__ = ["proof"]
