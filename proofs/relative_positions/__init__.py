"""After Luo et al., Your Transformer May Not be as Powerful as You Expect, arXiv 2205.13401. The
weights and constants are reconstructions, and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.relative_positions import obstruction, repair  # noqa: F401
from exactformer.proofs.relative_positions.construction import proof

__all__ = ["proof"]
