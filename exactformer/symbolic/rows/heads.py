"""What a head's result is, in a row that reads some rows. In any other it is 0."""

from collections.abc import Callable
from dataclasses import dataclass, field

from exactformer.certificates.language import (
    TRUE,
    Formula,
    Term,
    minus,
    negate,
    substitute,
)
from exactformer.errors import InputError
from exactformer.model.patterns import Window
from exactformer.model.programs import Attend
from exactformer.model.repeats import Index, Listing, Repeat
from exactformer.symbolic.arithmetic import as_real
from exactformer.symbolic.ranges import members
from exactformer.symbolic.rows.sequences import Places, equations
from exactformer.symbolic.scope import Binder, between, quantified
from exactformer.symbolic.unknowns import integer_for, simplified

Score = Callable[[Term], Term]


@dataclass
class Head:
    """Its parts, as terms in the variable of the rows."""

    query: list[Term]
    score: Score
    values: list[Term]
    results: list[Term]
    taken: list[Term] = field(default_factory=list)
    """A hardmax's row. If it averages, two rows for each value."""
    sums: list[Score] = field(default_factory=list)
    """A softmax's exponentials, and then those times each value, over the rows before some row."""


class Candidates:
    """Some integers, from which the best are chosen."""

    def __init__(self, listing: Listing) -> None:
        found = members(listing)[0]
        self.members = [(binders, integer_for(x, "a row")) for binders, _, x in found]

    @staticmethod
    def over(binder: Binder) -> "Candidates":
        index = Index(*map(as_real, binder))
        return Candidates(Listing((Repeat(index, (index.variable,)),)))

    def each(self, statement: Callable[[Term], Formula]) -> Formula:
        return ("and", *(quantified(binders, statement(j)) for binders, j in self.members))

    @property
    def exist(self) -> Formula:
        ranges = [binders for binders, _ in self.members]
        return ("or", *(("<=", *binder[1:]) for (binder,) in ranges)) if all(ranges) else TRUE

    def include(self, row: Term) -> Formula:
        def equals(binders: list[Binder], j: Term) -> Formula:
            if not binders:
                return ("=", row, j)
            ((k, first, last),) = binders
            return between(first, row, last) if j == k else ("some", k, first, last, ("=", row, j))

        return ("or", *(equals(*member) for member in self.members))

    def best(self, row: Term, score: Score, ties: str | None = None) -> Formula:
        """None scores more than the `row`, and all on the side that wins `ties` score less."""

        def beaten(j: Term) -> Formula:
            at_most = ("<=", score(j), score(row))
            if ties is None:
                return at_most
            wins_ties = {"leftmost": ("<", j, row), "rightmost": ("<", row, j)}[ties]
            return ("and", at_most, ("if", wins_ties, ("<", score(j), score(row))))

        return ("and", self.include(row), self.each(beaten))


def attended(
    head: Attend, scale: Term, query: list[Term], key: list[Term], values: list[Term], rows: Places
) -> Head:
    def score(j: Term) -> Term:
        products = (("*", q, rows.at(k, j)) for q, k in zip(query, key, strict=True))
        return simplified(("*", scale, ("+", *products)))

    found = Head(query, score, values, [rows.entry("real", "result") for _ in values])
    mixed = {"softmax": _softmax, "average-hardmax": _average}.get(head.scoring)
    meaning = mixed(found, rows) if mixed else _unique(found, rows, head.scoring)

    def statement(read: Candidates) -> Formula:
        nothing = equations(found.results, ["0"] * len(values))
        return ("and", ("if", read.exist, meaning(read)), ("if", negate(read.exist), nothing))

    if isinstance(head.pattern, str | Window):
        with rows.scope.within(rows.binder):
            first, last = _ends(head.pattern, rows)
            rows.scope.state(statement(Candidates.over((rows.scope.variable(), first, last))))
    else:
        pattern = Listing.of(head.pattern)
        rows.scope.require(("=", members(pattern)[1], rows.length))
        rows.along(pattern, lambda listed: statement(_neighbours(Listing.of(listed), rows)))
    return found


def _unique(head: Head, rows: Places, scoring: str) -> Callable[[Candidates], Formula]:
    head.taken.append(row := rows.entry("int", "taken"))
    ties = {"leftmost-hardmax": "leftmost", "rightmost-hardmax": "rightmost"}[scoring]
    copied = equations(head.results, [rows.at(value, row) for value in head.values])
    return lambda read: ("and", read.best(row, head.score, ties), copied)


def _average(head: Head, rows: Places) -> Callable[[Candidates], Formula]:
    """A mean lies between the least and the greatest of its terms."""
    bounds = []
    for value, result in zip(head.values, head.results, strict=True):
        low, high = rows.entry("int", "least"), rows.entry("int", "greatest")
        bounds.append(between(rows.at(value, low), result, rows.at(value, high)))
        head.taken += [low, high]
    return lambda read: ("and", *(read.best(row, head.score) for row in head.taken), *bounds)


def _softmax(head: Head, rows: Places) -> Callable[[Candidates], Formula]:
    summands = ["1", *head.values]
    for _ in summands:
        entry = rows.entry("real", "total")
        head.sums.append(lambda j, entry=entry: (*entry, simplified(j)))  # type: ignore[misc]

    def meaning(read: Candidates) -> Formula:
        match read.members:
            case [([(k, first, last)], j)] if j == k:
                score, after = head.score(j), ("+", last, "1")
                weight = "1" if score == "0" else ("exp", score)
            case _:
                raise InputError("a softmax on an unknown number of rows needs a named pattern")
        facts: list[Formula] = []
        for total, summand in zip(head.sums, summands, strict=True):
            step = ("=", total(("+", j, "1")), ("+", total(j), ("*", weight, rows.at(summand, j))))
            facts += [("=", total(first), "0"), ("all", j, first, last, step)]
        for result, total in zip(head.results, head.sums[1:], strict=True):
            facts.append(("=", ("*", result, head.sums[0](after)), total(after)))
        return ("and", *facts)

    return meaning


def _ends(pattern: str | Window, rows: Places) -> tuple[Term, Term]:
    i, last = rows.variable, rows.last
    if isinstance(pattern, Window):
        low, high = minus(i, str(pattern.before)), ("+", i, str(pattern.after))
        chosen = rows.scope.chosen
        return chosen("int", ("<", low, "0"), "0", low), chosen(
            "int", ("<", last, high), last, high
        )
    return {
        "full": ("0", last),
        "causal": ("0", i),
        "strictly-causal": ("0", minus(i, "1")),
        "anticausal": (i, last),
        "strictly-anticausal": (("+", i, "1"), last),
    }[pattern]


def _neighbours(listing: Listing, rows: Places) -> Candidates:
    """A pattern may list only rows that there are, and none twice."""
    read, found = Candidates(listing), members(listing)[0]
    rows.scope.require(read.each(lambda j: between("0", j, rows.last)))
    placed = [
        (binders, place, j) for (binders, j), (_, place, _) in zip(read.members, found, strict=True)
    ]
    for binders, place, j in placed:
        if binders:  # Under another name, as it is also compared with itself.
            (k, first, last), other = binders[0], rows.scope.variable()
            binders, place, j = (
                [(other, first, last)],
                *(substitute(x, k, other) for x in (place, j)),
            )
        for more, later, row in placed:
            apart = ("if", ("<", place, later), negate(("=", j, row)))
            rows.scope.require(quantified([*binders, *more], apart))
    return read
