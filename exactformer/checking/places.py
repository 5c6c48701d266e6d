"""Where a counterexample lies, as a saved record has it."""

from typing import Any

from exactformer.certificates.language import Rejected
from exactformer.certificates.records import Record, field, point_from_json, point_to_json
from exactformer.claims.boxes import Box
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Case, Instance
from exactformer.claims.statements import Lookup, Statement
from exactformer.claims.theorems import Theorem
from exactformer.errors import brief
from exactformer.verdicts.outcome import Counterexample
from exactformer.verdicts.points import strangers


def stored_cases(instance: Instance, found: Counterexample) -> Record:
    digits = found.digits or [_digits(instance.statement, found.variables[0])]
    return {"cases": [list(map(str, each)) for each in digits]}


def _digits(statement: Statement, case: Case) -> Digits:
    """Of a case that the reduction made up, and so did not find by its digits."""
    assert isinstance(statement, Lookup)
    keys, values, order = statement.table.keys, statement.table.values, case.get("order", ())
    places = [keys.index(key) for key in order]
    shuffle = [sum(later < place for later in places[i:]) for i, place in enumerate(places)]
    return (*shuffle, *(values.index(case["f"][key]) for key in keys), keys.index(case["t"]))


def cases_in(instance: Instance, record: Record) -> list[Case]:
    """Cases are stored as digits, so that none can lie outside the claim's domain."""
    domain, found = instance.statement.domain, {}
    for texts in field(record, "cases", list, list):
        if len(texts) != len(domain.radices) or not all(map(_is_digit, texts, domain.radices)):
            raise Rejected(f"{brief(texts)} is not a case of the claim")
        digits = tuple(map(int, texts))
        found[digits] = domain.element(digits)  # Each once, or a case would collide with itself.
    return list(found.values())


def _is_digit(text: Any, radix: int) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < 4000 and int(text) < radix


def stored_point(instance: Instance, found: Counterexample) -> Record:
    return {"point": point_to_json(found.variables[0])}


def point_in_box(instance: Instance, record: Record) -> list[Case]:
    assert isinstance(instance.statement, Box)
    point, sides = point_from_json(record, "point"), instance.statement.sides
    if point.keys() != sides.keys() or not all(a <= point[x] <= b for x, (a, b) in sides.items()):
        raise Rejected("the point is not in the box")
    return [point]


def point_of_theorem(instance: Instance, record: Record) -> list[Case]:
    theorem, point = instance.statement, point_from_json(record, "point")
    assert isinstance(theorem, Theorem)
    if theorem.small is not None:
        raise Rejected("no one point refutes a statement about all small enough values")
    if strangers(theorem, point):
        raise Rejected("the point gives a value to something that is not in the statement")
    return [point]
