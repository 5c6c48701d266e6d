"""The rows before the first layer: tokens and positions."""

from collections.abc import Callable, Mapping
from typing import Any

from exactformer.certificates.language import Formula, Term, substitute
from exactformer.errors import InputError, brief, located
from exactformer.model.layers import Vector
from exactformer.model.model import Embedding, Model, as_token
from exactformer.model.positions import PositionFormulas
from exactformer.model.repeats import Index, Listing
from exactformer.reals import syntax
from exactformer.reals.real import Real, is_plain_zero
from exactformer.symbolic.ranges import binder_of, members
from exactformer.symbolic.rows.sequences import Places, equations
from exactformer.symbolic.scope import between, current_scope
from exactformer.symbolic.unknowns import Unknown, applied, integer_for, simplified, term_for

_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": lambda x, y: x + y,
    "-": lambda x, y: x - y,
    "*": lambda x, y: x * y,
    "/": lambda x, y: x / y,
    "%": lambda x, y: x % y,
    "^": lambda x, y: x**y,
    "==": lambda x, y: x == y,
    "!=": lambda x, y: x != y,
    "<": lambda x, y: x < y,
    "<=": lambda x, y: x <= y,
    ">": lambda x, y: x > y,
    ">=": lambda x, y: x >= y,
    "min": lambda x, y: (x + y - abs(x - y)) / 2,
    "max": lambda x, y: (x + y + abs(x - y)) / 2,
}


def evaluated(formula: syntax.Formula, **variables: Term) -> Term:
    stack: list[Unknown] = []
    for step in syntax.Parser(formula.text, list(variables)).whole():
        if step in _BINARY:
            right = stack.pop()
            stack.append(_BINARY[step](Unknown(stack.pop().term, is_fraction=True), right))
        elif step in ("abs", "sqrt", "exp", "ln", "cos", "sin"):
            stack.append(applied(step, stack.pop()))
        elif step in (syntax.NEGATE, "floor"):
            stack.append(stack.pop() // 1 if step == "floor" else -stack.pop())
        elif step in ("erf", "tanh"):
            raise InputError(f"a theorem cannot speak of {step}")
        else:
            stack.append(Unknown(variables[step] if step in variables else term_for(Real(step))))
    return stack.pop().term


def embedded(model: Model, input: Listing, rows: Places) -> list[Term]:
    """`input` has its BOS already."""

    def vector(item: Any) -> list[Term]:
        if model.embedding:
            return _token(model.embedding, item)
        if not isinstance(item, list | tuple) or len(item) != model.width:
            raise InputError(f"expected a row of {model.width} numbers, not {brief(item)}")
        return list(map(term_for, item))

    with located("input"):
        vectors = list(model.embedding.vectors()) if model.embedding else None
        state = _columns(model.width, vectors, input, rows, "row", vector)
    with located("positions"):
        offsets = _positions(model, rows)
    return [simplified(("+", x, offset)) for x, offset in zip(state, offsets, strict=True)]


def _positions(model: Model, rows: Places) -> list[Term]:
    if model.positions is None:
        return ["0"] * model.width
    if isinstance(model.positions, PositionFormulas):
        with rows.scope.within(rows.binder):
            return [evaluated(x, i=rows.variable, n=rows.length) for x in model.positions.columns]
    listing = Listing.of(model.positions)
    found, length = members(listing)
    rows.scope.require(("<=", rows.length, length))
    vectors = [vector for *_, vector in found]
    return _columns(model.width, vectors, listing, rows, "position", _terms)


def _columns(
    width: int,
    vectors: list[Vector] | None,
    listing: Listing,
    rows: Places,
    role: str,
    terms: Callable[[Any], list[Term]],
) -> list[Term]:
    """A column that is 0 in all the `vectors` needs no sequence."""
    used = [c for c in range(width) if not (vectors and all(is_plain_zero(x[c]) for x in vectors))]
    entries = {column: rows.entry("real", role) for column in used}

    def statement(item: Any) -> Formula:
        vector = terms(item)
        return equations(list(entries.values()), [vector[column] for column in used])

    rows.along(listing, statement)
    return [entries.get(column, "0") for column in range(width)]


def _terms(vector: Vector) -> list[Term]:
    return list(map(term_for, vector))


def _token(embedding: Embedding, token: Any) -> list[Term]:
    token = tuple(token) if isinstance(token, list) else token
    if (kind := embedding.kind_of(token)) is None:
        return _looked_up(embedding.tokens, token)
    if len(tables := embedding.kinds[kind]) != len(token) - 1:
        raise InputError(f"the token {brief(token)} is not in the vocabulary")
    return [("+", *parts) for parts in zip(*map(_looked_up, tables, token[1:]), strict=True)]


def _looked_up(table: Mapping[Any, Vector], token: Any) -> list[Term]:
    scope = current_scope()
    ranges = [key for key in table if isinstance(key, Index)]
    if ranges and sum(isinstance(key, Index | int) for key in table) > 1:
        raise InputError("tokens from a Range of unknown size allow no other integer tokens")
    if ranges and (isinstance(token, Unknown) or type(token) is int):
        (variable, first, last), at = binder_of(ranges[0]), integer_for(token, "a token")
        scope.require(between(first, at, last))
        return [substitute(x, variable, at) for x in _terms(table[ranges[0]])]
    if isinstance(token, Unknown):
        return _one_of({x: table[key] for x, key in numbered(table).items()}, token)
    if (token := as_token(token)) not in table:
        raise InputError(f"the token {brief(token)} is not in the vocabulary")
    return _terms(table[token])


def _one_of(vectors: Mapping[int, Vector], token: Unknown) -> list[Term]:
    if not vectors:
        raise InputError(f"{token!r} is a number, and no token of the vocabulary is")
    scope, at = current_scope(), integer_for(token, "a token")
    scope.require(("or", *(("=", at, str(key)) for key in vectors)))
    entries = [scope.entry("real", "embedded") for _ in next(iter(vectors.values()))]
    for key, vector in vectors.items():
        scope.define(("if", ("=", at, str(key)), equations(entries, _terms(vector))))
    return entries


def numbered(table: Mapping[Any, Vector]) -> dict[int, Any]:
    """An integer stands for itself, or else for the token that is its digit, such as "1"."""
    digits = {digit: str(digit) for digit in range(10) if str(digit) in table}
    return digits | {key: key for key in table if type(key) is int}
