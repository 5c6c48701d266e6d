"""A statement together with its proof. There is no way to make one that has not been checked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exactformer.certificates.checker import Sequent, Step, check_proof
from exactformer.certificates.language import Formula, Term
from exactformer.certificates.text import conjuncts, formula_text, free_variables, term_text
from exactformer.certificates.values import Point

ANSWERED: Formula = ("=", ("real", "answered"), "1")
"""A run says this only along the paths on which nothing that is read is a tie."""
Row = str | tuple[Term, ...]
"""A token as text, or a vector."""

_KINDS = {
    ("int", False): "integers",
    ("real", False): "reals",
    ("int", True): "integer sequences",
    ("real", True): "real sequences",
}


class Shape(NamedTuple):
    layers: str
    rows: str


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
    input: Sequence[Row] = ()
    """It comes from the claim's code, and is never taken from a file."""
    shape: Shape | None = None
    """So does this, if the number of rows is a formula."""

    def __post_init__(self) -> None:
        check_proof(self.sequent, self.example, self.proof)

    def statement(self) -> Iterator[tuple[str, str]]:
        """What was checked, as headings and text. It is written from the formulas alone."""
        given, shows, run = self.sequent.given, self.sequent.shows, self.sequent.run
        entries = [x for row in self.input if isinstance(row, tuple) for x in row]
        variables = free_variables(("and", given, shows, *(() if self.shape else (run, *entries))))
        computed = {*self.read, *free_variables(ANSWERED)} if self.weights else set()
        groups: dict[str, list[str]] = {}
        for name, (sort, indices) in sorted(variables.items()):
            if name not in computed:
                groups.setdefault(_KINDS[sort, indices > 0], []).append(name)
        if groups:
            listed = [
                f"{kind} {', '.join(groups[kind])}" for kind in _KINDS.values() if kind in groups
            ]
            yield "For all", "; ".join(listed)
        for index, part in enumerate(conjuncts(given)):
            yield "and" if index else "If", formula_text(part)
        if self.weights:
            yield "Input", ", ".join(map(_row_text, self.input))
            source = f"the run of the network {self.weights[:19]} on that input"
            if self.shape:
                yield (
                    "Size",
                    f"layers: {self.shape.layers}; rows: {self.shape.rows}",
                )
            yield "Where", f"{', '.join(self.read)}: the values that `reads` takes from {source}"
        for index, part in enumerate(conjuncts(shows)):
            answered = self.weights and part == ANSWERED
            runs = "the network runs, and " if self.shape else ""
            text = f"{runs}no label that is read is a tie" if answered else formula_text(part)
            yield "and" if index else "Then", text


def _row_text(row: Row) -> str:
    return row if isinstance(row, str) else f"({', '.join(map(term_text, row))})"
