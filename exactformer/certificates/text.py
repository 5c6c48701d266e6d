"""Terms and formulas as a reader sees them. Brackets leave one way to read each."""

from collections.abc import Iterator

from exactformer.certificates.language import Formula, Term

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_RELATIONS = {"<": "<", "<=": "≤", "=": "="}


def term_text(term: Term, context: int = _SUM) -> str:
    text, binding = _written(term)
    return text if binding >= context else f"({text})"


def _written(term: Term) -> tuple[str, int]:
    match term:
        case str():
            return term, _SUM if term[0] == "-" else _PRODUCT if "/" in term else _ATOM
        case ("real" | "int", name, *indices):
            return f"{name}[{', '.join(map(term_text, indices))}]" if indices else name, _ATOM
        case ("+", *parts):
            # A text that starts with a minus sign is added all the same if that sign joins it on.
            first, *rest = map(term_text, parts)
            return first + "".join(f" - {x[1:]}" if x[0] == "-" else f" + {x}" for x in rest), _SUM
        case ("*", str(number), *rest) if number[0] == "-" and rest:
            size = ("*", *rest) if number == "-1" else ("*", number[1:], *rest)
            return "-" + term_text(size, _PRODUCT), _SUM
        case ("*", *parts):
            above = [term_text(x, _POWER) for x in parts if not _divisor(x)]
            below = [term_text(divisor, _POWER) for x in parts if (divisor := _divisor(x))]
            return "/".join(["·".join(above) or "1", *below]), _PRODUCT
        case _ if divisor := _divisor(term):
            return f"1/{term_text(divisor, _POWER)}", _PRODUCT
        case ("^", base, exponent):
            return f"{term_text(base, _ATOM)}^{term_text(exponent, _ATOM)}", _POWER
        case ("pi",):
            return "π", _ATOM
        case ("sum", variable, first, last, body):
            limits = f"{variable[1]} from {term_text(first)} to {term_text(last)}"
            return f"sum({term_text(body)}, {limits})", _ATOM
    return f"{term[0]}({term_text(term[1])})", _ATOM


def _divisor(term: Term) -> Term | None:
    # (1/x)^2 is not written 1/x^2: at x = 0 the first is a square, and the second any number.
    return term[1] if term[0] == "inverse" else None


def formula_text(formula: Formula) -> str:
    match formula:
        case ("and" | "or" as connective, *parts):
            empty = "true" if connective == "and" else "false"
            return f" {connective} ".join(map(_bracketed, parts)) or empty
        case ("if", premise, conclusion):
            return f"if {_bracketed(premise)} then {_bracketed(conclusion)}"
        case ("all" | "some" as quantifier, variable, first, last, body):
            limits = f"{variable[1]} from {term_text(first)} to {term_text(last)}"
            return f"for {quantifier} {limits}: {formula_text(body)}"
    relation, left, right = formula
    return f"{term_text(left)} {_RELATIONS[relation]} {term_text(right)}"


def _bracketed(formula: Formula) -> str:
    return formula_text(formula) if formula[0] in _RELATIONS else f"({formula_text(formula)})"


def conjuncts(formula: Formula) -> Iterator[Formula]:
    if formula[0] == "and":
        for part in formula[1:]:
            yield from conjuncts(part)
    else:
        yield formula


def free_variables(node: Term) -> dict[str, tuple[str, int]]:
    """The sort of each name that is not bound, and its number of indices."""
    match node:
        case str():
            return {}
        case ("sum" | "all" | "some", variable, first, last, body):
            inner = {name: x for name, x in free_variables(body).items() if name != variable[1]}
            return free_variables(first) | free_variables(last) | inner
    found = {name: kind for part in node[1:] for name, kind in free_variables(part).items()}
    return {node[1]: (node[0], len(node) - 2), **found} if node[0] in ("real", "int") else found
