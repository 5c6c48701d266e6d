"""After Alberti, Dern, Thesing and Kutyniok, Sumformer: Universal Approximation for Efficient
Transformers, arXiv 2307.02301. The weights are reconstructions, and may differ from the paper's."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.sumformer import attention, invariants, squares  # noqa: F401
from exactformer.proofs.sumformer.construction import proof

__all__ = ["proof"]
