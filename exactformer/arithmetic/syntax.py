"""Exact numbers from and to text. Text is parsed, never executed."""

import re

from flint import fmpq, fmpz

from exactformer.arithmetic import functions
from exactformer.arithmetic.real import (
    MAX_BITS,
    Real,
    enclosures,
    rational,
    terms_of,
)
from exactformer.arithmetic.terms import Atom, Basis, Terms, has_atoms
from exactformer.errors import InputError, brief

MAX_NESTING = 60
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


def parse(text: str) -> Real:
    """Read a formula such as `2^-40` or `cos(2*pi*3/7)`. A decimal is read as its digits say."""
    parser = _Parser(text)
    try:
        value = parser.sum(0)
        parser.expect("")
    except InputError as error:
        raise InputError(f"cannot read {brief(text)}: {error}") from None
    return value


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        tokens = [match["token"] for match in _TOKEN.finditer(text.replace("−", "-"))]
        self.unread = ["", *reversed(tokens)]

    def accept(self, *wanted: str) -> str | None:
        return self.unread.pop() if self.unread[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.accept(wanted) is None:
            raise self.unexpected()

    def unexpected(self) -> InputError:
        found = self.unread[-1]
        return InputError(f"unexpected {brief(found) if found else 'end'}; {_GRAMMAR}")

    def sum(self, depth: int) -> Real:
        value = self.product(depth)
        while sign := self.accept("+", "-"):
            term = self.product(depth)
            value = _bounded(value + term if sign == "+" else value - term)
        return value

    def product(self, depth: int) -> Real:
        value = self.power(depth)
        while sign := self.accept("*", "/"):
            factor = self.power(depth)
            value = _bounded(value * factor if sign == "*" else value / factor)
        return value

    def power(self, depth: int) -> Real:
        if depth > MAX_NESTING:
            raise InputError(f"it nests more than {MAX_NESTING} deep")
        if sign := self.accept("+", "-"):
            return self.power(depth + 1) if sign == "+" else -self.power(depth + 1)
        base = self.operand(depth)
        return functions.power(base, self.power(depth + 1)) if self.accept("^") else base

    def operand(self, depth: int) -> Real:
        if numeral := _NUMERAL.fullmatch(self.unread[-1]):
            self.unread.pop()
            return _decimal(*numeral.groups("0"))
        if self.accept("pi"):
            return functions.PI
        name = self.accept(*_FUNCTIONS)
        self.expect("(")
        inside = self.sum(depth + 1)
        self.expect(")")
        return _FUNCTIONS[name](inside) if name else inside


def _decimal(whole: str, decimals: str, exponent: str) -> Real:
    # fmpz, unlike int, reads any number of digits.
    shift = fmpz(exponent.lstrip("+")) - len(decimals)
    digits = Real(fmpz(whole + decimals))
    return _bounded(digits * functions.power(Real(10), Real(shift)) if shift else digits)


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
