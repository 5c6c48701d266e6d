"""After Nath, Khadilkar and Bhattacharyya, Transformers are Expressive, But Are They Expressive
Enough for Regression?, arXiv 2402.15478. The bounds are reconstructions, and not its theorem."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.regression import bound, errors, layers  # noqa: F401
from exactformer.proofs.regression.construction import proof

__all__ = ["proof"]
