"""Results as JSON. A rational is a string, and any other real is a pair of bounds."""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from typing import Any

from exactformer.arithmetic.real import Real, is_number, rational
from exactformer.arithmetic.syntax import decimal_bounds, formula
from exactformer.claims.conditions import formula_text
from exactformer.claims.results import Outcome, Result
from exactformer.engine.run import Tie
from exactformer.report.findings import formulas
from exactformer.report.text import show

_INPUT_FIELDS = ("input", "inputs", "variables")


def dumps(document: Any) -> str:
    return json.dumps(encode(document), indent=1)


def encode(value: Any, *, exactly: bool = False) -> Any:
    """Inputs are written `exactly`: an irrational number as a formula that `run` reads."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int) and abs(value) <= 2**53:  # Past this, many readers of JSON round.
        return value
    if isinstance(value, float):
        return str(value)
    if is_number(value):
        return _number(Real(value), exactly)
    if isinstance(value, Tie):
        return {"tie": encode(value.labels)}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {name: encode(x, exactly=name in _INPUT_FIELDS) for name, x in parts.items()}
    if isinstance(value, Mapping):
        return {show(name): encode(part, exactly=exactly) for name, part in value.items()}
    if isinstance(value, Set):
        value = sorted(value, key=lambda x: (len(show(x)), show(x)))
    if isinstance(value, Sequence):
        return [encode(part, exactly=exactly) for part in value]
    return str(value)


def _number(x: Real, exactly: bool) -> Any:
    if (value := rational(x)) is not None:
        return str(value)
    if exactly:
        return formula(x)
    lower, upper = decimal_bounds(x)
    return {"lower": lower, "upper": upper}


def claim_document(result: Result) -> dict[str, Any]:
    twins = [
        {"changes": twin.changes, "parameters": twin.parameters, **_outcome(twin.outcome)}
        for twin in result.twins
    ]
    return {
        "id": result.id,
        "title": result.title,
        "formulas": list(map(formula_text, formulas(result))),
        "expected": result.expected,
        "parameters": result.parameters,
        "arithmetic": result.arithmetic,
        **_outcome(result),
        "domain_size": result.domain_size,
        "layers": result.depths,
        "seed": result.seed,
        "values": result.values,
        "note": result.note,
        "repaired_by": result.repaired_by,
        "twins": twins,
        "departure": result.departure,
    }


def _outcome(outcome: Outcome) -> dict[str, Any]:
    names = ("verdict", "method", "inputs_checked", "counterexample", "reason")
    return {name: getattr(outcome, name) for name in names}
