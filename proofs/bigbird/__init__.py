"""Zaheer et al., Big Bird: Transformers for Longer Sequences, arXiv 2007.14062, Appendix A."""

# These register the claims, in the order in which they are listed.
from exactformer.proofs.bigbird import printed, repaired  # noqa: F401

# isort: split
from exactformer.proofs.bigbird import encoding_for_all, network_for_all  # noqa: F401
from exactformer.proofs.bigbird.construction import proof

__all__ = ["proof"]
