"""Zaheer et al., Big Bird: Transformers for Longer Sequences, arXiv 2007.14062, Appendix A."""

from exactformer.proofs.bigbird import printed, repaired  # noqa: F401  (they register the claims)
from exactformer.proofs.bigbird.construction import proof

__all__ = ["proof"]
