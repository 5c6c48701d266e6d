"""Exact numbers from and to text. Text is parsed, never executed."""

import operator
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import islice

from flint import fmpq, fmpz

from exactformer.arithmetic import functions
from exactformer.arithmetic.real import (
    MAX_BITS,
    ZERO,
    Real,
    enclosures,
    plain_rational,
    rational,
    terms_of,
)
from exactformer.arithmetic.terms import Atom, Basis, Terms, has_atoms, size
from exactformer.arithmetic.work import Meter, charge, metered
from exactformer.errors import InputError, brief, located

MAX_NESTING = 60
MAX_TOKENS = 100_000
_FUNCTIONS = {
    "sqrt": functions.sqrt,
    "cos": functions.cos,
    "sin": functions.sin,
    "exp": functions.exp,
    "ln": functions.ln,
    "erf": functions.erf,
    "tanh": functions.tanh,
}
_NUMERAL = re.compile(r"(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([-+]?[0-9]+))?")
_TOKEN = re.compile(rf"(?P<token>{_NUMERAL.pattern}|[^\W\d]\w*|\S)")
_GRAMMAR = "a number may use + - * / ^, brackets, pi, sqrt, cos, sin, exp, ln, erf and tanh"
_OPERATORS: dict[str, Callable[[Real, Real], Real]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": functions.power,
}
NEGATE = "~"
"""A leading minus sign, in postfix."""


def parse(text: str, meter: Meter | None = None) -> Real:
    """Read a formula such as `2^-40` or `cos(2*pi*3/7)`. A decimal is read as its digits say."""
    return Formula(text).value(meter)


@lru_cache(maxsize=4096)
def spelled(text: str) -> Real | None:
    """The number that the text spells, if it spells one."""
    try:
        return parse(text)
    except InputError:
        return None


class Formula:
    """Parsed text, in which `variables` stand for integers that are given later."""

    def __init__(self, text: str, variables: Sequence[str] = ()) -> None:
        self.text = text
        with located(f"cannot read {brief(text)}"):
            self._postfix = Parser(text, variables).whole()

    def value(self, meter: Meter | None = None, **variables: int) -> Real:
        stack: list[Real] = []
        with located(f"cannot read {brief(self.text)}"), metered(meter or Meter(), self.text):
            for step in self._postfix:
                if step in _OPERATORS:
                    right = stack.pop()
                    stack.append(_combined(step, stack.pop(), right))
                elif step in _FUNCTIONS:
                    charge(size(terms_of(stack[-1])))
                    stack.append(_FUNCTIONS[step](stack.pop()))
                elif step == NEGATE:
                    stack.append(_combined("-", ZERO, stack.pop()))
                else:
                    stack.append(Real(variables[step]) if step in variables else _constant(step))
            return _bounded(stack.pop())


class Parser:
    """Recursive descent, with one method for each level of precedence. It computes nothing."""

    def __init__(self, text: str, variables: Sequence[str]) -> None:
        matches = islice(_TOKEN.finditer(text.replace("−", "-")), MAX_TOKENS + 1)
        tokens = [match["token"] for match in matches]
        if len(tokens) > MAX_TOKENS:
            raise InputError(f"it has more than {MAX_TOKENS:,} parts")
        self.unread, self.variables = ["", *reversed(tokens)], variables
        self.postfix: list[str] = []

    def accept(self, *wanted: str) -> str | None:
        return self.unread.pop() if self.unread[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.accept(wanted) is None:
            found = brief(self.unread[-1]) if self.unread[-1] else "end"
            also = f", and here {' and '.join(self.variables)}" if self.variables else ""
            raise InputError(f"unexpected {found}; {_GRAMMAR}{also}")

    def whole(self) -> list[str]:
        self.sum(0)
        self.expect("")
        return self.postfix

    def sum(self, depth: int) -> None:
        self.product(depth)
        while sign := self.accept("+", "-"):
            self.product(depth)
            self.postfix.append(sign)

    def product(self, depth: int) -> None:
        self.power(depth)
        while sign := self.accept("*", "/"):
            self.power(depth)
            self.postfix.append(sign)

    def power(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise InputError(f"it nests more than {MAX_NESTING} deep")
        if sign := self.accept("+", "-"):
            self.power(depth + 1)
            self.postfix += [NEGATE] if sign == "-" else []
            return
        self.operand(depth)
        if self.accept("^"):
            self.power(depth + 1)
            self.postfix.append("^")

    def operand(self, depth: int) -> None:
        if _NUMERAL.fullmatch(self.unread[-1]) or self.unread[-1] in ("pi", *self.variables):
            self.postfix.append(self.unread.pop())
            return
        name = self.accept(*_FUNCTIONS)
        self.expect("(")
        self.sum(depth + 1)
        self.expect(")")
        self.postfix += [name] if name else []


def _combined(sign: str, left: Real, right: Real) -> Real:
    x, y = terms_of(left), terms_of(right)
    if sign in "+-":  # Only like terms meet. The others are just copied.
        charge(len(x) + size(y) + size({basis: x[basis] for basis in y if basis in x}))
    else:
        charge(len(x) * size(y) + len(y) * size(x))
    result = _OPERATORS[sign](left, right)
    return _bounded(result) if plain_rational(result) is not None else result


def _constant(token: str) -> Real:
    numeral = _NUMERAL.fullmatch(token)
    if numeral is None:
        return functions.PI
    if len(token) > MAX_BITS // 3:
        raise InputError(f"it has more than {MAX_BITS:,} bits")
    whole, decimals, exponent = numeral.groups("0")
    # fmpz, unlike int, reads any number of digits.
    shift = fmpz(exponent.lstrip("+")) - len(decimals)
    digits = _bounded(Real(fmpz(whole + decimals)))
    return _combined("*", digits, functions.power(Real(10), Real(shift))) if shift else digits


def _bounded(x: Real) -> Real:
    if sum(c.height_bits() for c in terms_of(x).values()) > MAX_BITS:
        raise InputError(f"it has more than {MAX_BITS:,} bits")
    return x


def formula(x: Real) -> str:
    """Text that `parse` reads back as x."""
    return _sum_text(terms_of(x))


def _sum_text(terms: Terms) -> str:
    texts = sorted((_term_text(basis, c) for basis, c in terms.items()), key=lambda t: t[0] == "-")
    return " + ".join(texts).replace("+ -", "- ") or "0"


def _term_text(basis: Basis, coefficient: fmpq) -> str:
    p, q, r, atom = basis
    factors = []
    if p:
        angle = fmpq(2 * p, q)
        factors.append(f"cos({'' if angle.p == 1 else f'{angle.p}*'}pi/{angle.q})")
    if r > 1:
        factors.append(f"sqrt({fmpz(r)})")
    if atom:
        factors.append(_atom_text(atom))
    if abs(coefficient.p) != 1 or not factors:
        factors.insert(0, str(abs(coefficient.p)))
    below = "" if coefficient.q == 1 else f"/{coefficient.q}"
    return ("-" if coefficient < 0 else "") + "*".join(factors) + below


def _atom_text(atom: Atom) -> str:
    shapes = {"pi": "pi", "sum": "({})", "product": "({})*({})", "inverse": "(1/({}))"}
    shapes |= {name: name + "({})" for name in _FUNCTIONS}
    if atom.function not in shapes:
        raise InputError("a number that is known only by a ball around it has no formula")
    return shapes[atom.function].format(*map(_sum_text, atom.arguments))


def readable(x: Real) -> str:
    """A rational in full, a short closed form, or else the leading digits."""
    if (value := rational(x)) is not None:
        return str(value)
    terms = terms_of(x)
    if len(terms) <= 2 and not has_atoms(terms) and len(text := formula(x)) <= 40:
        return text
    for ball in enclosures(x):
        if ball.rel_accuracy_bits() >= 40:
            return f"≈{ball.str(10, radius=False)}"
    return str(ball.str(10))


def decimal_bounds(x: Real, digits: int = 30) -> tuple[str, str]:
    """Decimals below and above x that agree to `digits` digits, if the budget of bits allows."""
    for ball in enclosures(x, 4 * digits + 16):
        if ball.rel_accuracy_bits() >= 3.33 * digits + 8:
            break
    if not ball.is_finite():
        return "-inf", "inf"
    middle, radius, exponent = ball.mid_rad_10exp(digits)
    return _decimal_text(middle - radius, exponent), _decimal_text(middle + radius, exponent)


def _decimal_text(mantissa: fmpz, exponent: fmpz) -> str:
    sign, digits = "-" if mantissa < 0 else "", str(abs(mantissa))
    magnitude = exponent + len(digits) - 1
    if -5 <= magnitude < len(digits) - 1 and exponent < 0:
        digits = digits.rjust(1 - int(exponent), "0")
        return f"{sign}{digits[: int(exponent)]}.{digits[int(exponent) :]}"
    return f"{sign}{digits[0]}.{digits[1:] or '0'}e{magnitude}"
