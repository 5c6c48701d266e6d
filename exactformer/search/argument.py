"""What the search is told: a statement, and the way to it."""

from dataclasses import dataclass

from exactformer.certificates.language import Formula


@dataclass(frozen=True)
class Argument:
    given: Formula
    lemmas: tuple["Formula | Argument", ...]
    """A lemma that is an argument of its own is proved from nothing but what it is given."""
    shows: Formula
