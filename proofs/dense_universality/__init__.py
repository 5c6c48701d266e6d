"""After Yun et al., on the universality of Transformers with dense attention, arXiv 1912.10077."""

# These register the claims, in the order in which they are listed.
from exactformer.proofs.dense_universality import lemmas, positional, smoothing  # noqa: F401
from exactformer.proofs.dense_universality.construction import proof

__all__ = ["proof"]
