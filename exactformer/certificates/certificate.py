"""A statement together with its proof. There is no way to make one that has not been checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from exactformer.certificates.checker import Sequent, Step, check_proof
from exactformer.certificates.text import conjuncts, formula_text, free_variables
from exactformer.certificates.values import Point

_KINDS = {
    ("int", False): "integers",
    ("real", False): "reals",
    ("int", True): "integer sequences",
    ("real", True): "real sequences",
}


@dataclass(frozen=True, kw_only=True)
class Certificate:
    sequent: Sequent
    example: Point
    """Values that meet the assumptions, so that the statement is not true for want of any."""
    proof: Sequence[Step]
    threshold: str | None = None
    """With the rest, what it takes to get the sequent from its claim again."""
    weights: str | None = None
    paths: Sequence[str] = ()
    read: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_proof(self.sequent, self.example, self.proof)

    def statement(self) -> Iterator[tuple[str, str]]:
        """What was checked, as headings and text. It is written from the formulas alone."""
        given, shows, run = self.sequent.given, self.sequent.shows, self.sequent.run
        variables = free_variables(("and", given, shows, run))
        groups: dict[str, list[str]] = {}
        for name, (sort, indices) in sorted(variables.items()):
            if name not in self.read:
                groups.setdefault(_KINDS[sort, indices > 0], []).append(name)
        if groups:
            listed = [
                f"{kind} {', '.join(groups[kind])}" for kind in _KINDS.values() if kind in groups
            ]
            yield "For all", "; ".join(listed)
        for index, part in enumerate(conjuncts(given)):
            yield "and" if index else "If", formula_text(part)
        if self.weights:
            yield "Where", f"{', '.join(self.read)}: read from the network {self.weights[:19]}"
        for index, part in enumerate(conjuncts(shows)):
            yield "and" if index else "Then", formula_text(part)
