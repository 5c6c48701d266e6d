"""Networks that recognise formal languages, and the recipes of which such networks are made."""

# The order of these imports is the order in which the claims are listed.
from exactformer.proofs.languages import (  # noqa: F401
    brackets,
    chain_of_thought,
    counting,
    parity,
    recipes,
    regular,
)

# isort: split
from exactformer.proofs.languages import for_all  # noqa: F401
from exactformer.proofs.languages.construction import proof

__all__ = ["proof"]
