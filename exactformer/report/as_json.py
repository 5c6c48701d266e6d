"""Results as JSON. A rational is a string, and any other real is a pair of bounds."""

import json
from collections.abc import Mapping, Sequence, Set
from dataclasses import fields, is_dataclass
from typing import Any

from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.bits.results import Precision
from exactformer.bits.scaling import Series
from exactformer.bits.search import Widths
from exactformer.checking.result import Result
from exactformer.claims.conditions import formula_text
from exactformer.engine.run import Tie
from exactformer.reals.printing import decimal_bounds
from exactformer.reals.real import Real, formula, is_number, rational, terms_of
from exactformer.report.findings import formulas, statement_document
from exactformer.report.text import show
from exactformer.verdicts.outcome import Outcome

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
    if is_number(value) and not getattr(value, "free_symbols", None):
        return _number(Real(value), exactly)
    if isinstance(value, Tie):
        return {"tie": encode(value.labels)}
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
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
    lower, upper = decimal_bounds(terms_of(x))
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
        "rounding_model": result.rounding_model,
        **_outcome(result),
        "statement": statement_document(result.certificate),
        "weights": result.certificate and result.certificate.weights,
        "assumes": result.assumes,
        "domain_size": result.domain_size,
        "layers": result.depths,
        "seed": result.seed,
        "fast_paths": result.fast_paths,
        "cross_checked": result.cross_checked,
        "values": result.values,
        "note": result.note,
        "repaired_by": result.repaired_by,
        "twins": twins,
        "departure": result.departure,
        "fault": result.fault,
        "warnings": result.warnings,
        "computed_tensors": result.computed_tensors,
    }


def precision_document(report: Precision) -> dict[str, Any]:
    bit_exact = report.bit_exact_floats, report.bit_exact_fixed
    bound = None
    if report.bound is not None:
        bits = report.bound.fraction() if rational(report.bound) is not None else report.bound
        bound = {"bits": bits, "formula": formula_text(report.bound_formula), "checked": False}
    return {
        "id": report.id,
        "title": report.title,
        "parameters": report.parameters,
        "rounding_model": report.rounding_model,
        "exact_verdict": report.exact_verdict,
        "reason": report.reason,
        "warnings": report.warnings,
        "least_float_bits": report.least_float_bits,
        "least_fixed_bits": report.least_fixed_bits,
        "float_widths": _widths(report.floats),
        "fixed_widths": _widths(report.fixed),
        "least_any_order_bits": report.least_any_order_bits,
        "any_order_widths": _widths(report.any_order_floats),
        "bit_exact_float_bits": bit_exact[0] and bit_exact[0].least,
        "bit_exact_fixed_bits": bit_exact[1] and bit_exact[1].least,
        "exponent_range": report.exponents,
        "bound_from_formula": bound,
        "formats": {name: _format(report, name) for name in NAMED_FORMATS},
        "magnitudes": [
            {name: f"{x:.3f}" if isinstance(x, float) else x for name, x in vars(layer).items()}
            for layer in report.magnitudes
        ],
    }


def series_document(series: Series) -> dict[str, Any]:
    failures = series.first_failures.items()
    return {
        "id": series.reports[0].id,
        "parameter": series.parameter,
        "parameters": series.fixed,
        "sizes": list(map(series.size, series.reports)),
        "least_float_bits": [report.least_float_bits for report in series.reports],
        "least_fixed_bits": [report.least_fixed_bits for report in series.reports],
        "least_any_order_bits": [report.least_any_order_bits for report in series.reports],
        "first_failure": {name: report and series.size(report) for name, report in failures},
    }


def _widths(widths: Widths | None) -> dict[str, Any] | None:
    if widths is None:
        return None
    checked = [{"bits": bits, "verdict": verdict} for bits, verdict in widths.checked.items()]
    return {"checked": checked, "complete": widths.complete, "reason": widths.reason}


def _format(report: Precision, name: str) -> dict[str, Any]:
    plain, kernels = (_result(report, x.get(name)) for x in (report.formats, report.any_order))
    return plain | {"any_order": kernels}


def _result(report: Precision, result: Result | None) -> dict[str, Any]:
    if result is None:
        return {"verdict": "undecided", "reason": report.reason}
    described = {"rounding_model": result.rounding_model, "arithmetic": result.arithmetic}
    explained = {"departure": result.departure, "fault": result.fault}
    # A long sweep explains each format's first failure only, and leaves the other inputs out.
    brief = {"counterexample": None} if result.departure is None and report.brief else {}
    return _outcome(result) | described | explained | brief


def _outcome(outcome: Outcome) -> dict[str, Any]:
    names = ("verdict", "method", "inputs_checked", "counterexample", "reason", "right_below")
    only_some = {"fails_in": outcome.fails_in} if outcome.fails_in else {}
    return {name: getattr(outcome, name) for name in names} | only_some
