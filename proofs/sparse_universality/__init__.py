"""After Yun et al., on the universality of Transformers with sparse attention, arXiv 2006.04862."""

# These register the claims, in the order in which they are listed.
from exactformer.proofs.sparse_universality import lemmas, named, smoothing  # noqa: F401
from exactformer.proofs.sparse_universality.construction import proof

__all__ = ["proof"]
