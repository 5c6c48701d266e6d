"""After Petrov, Torr and Bibi, Prompting a Pretrained Transformer Can Be a Universal Approximator,
arXiv 2402.14753. The weights and bounds are reconstructions, and may differ from the paper's."""

# These register the claims, in the order in which they are listed.
from exactformer.proofs.prefix_tuning import sphere  # noqa: F401

# isort: split
from exactformer.proofs.prefix_tuning import kernel, sequences  # noqa: F401
from exactformer.proofs.prefix_tuning.construction import proof

__all__ = ["proof"]
