"""Telling claims about finitely many inputs from theorems and boxes."""

from exactformer.claims.boxes import Box
from exactformer.claims.instance import Instance
from exactformer.claims.proof import Claim, instantiate, settings_of
from exactformer.claims.theorems import Theorem
from exactformer.errors import InputError, Undecided


def is_finite(claim: Claim) -> bool:
    try:
        statement = instantiate(claim, settings_of(claim, {})).statement
    except (InputError, Undecided):  # Whoever goes on to check the claim will report this.
        return True
    return not isinstance(statement, Theorem | Box)


def require_finite(instance: Instance) -> None:
    if isinstance(instance.statement, Theorem | Box):
        raise InputError("it speaks of infinitely many inputs, so it has no least width; use check")
