"""Exact numbers from text. Text is parsed, never executed."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

from flint import fmpz

from exactformer.errors import InputError, brief, located
from exactformer.reals import functions
from exactformer.reals.signs import quotient
from exactformer.reals.terms import MAX_BITS, UNIT, Terms, add, constant, multiply, size, subtract
from exactformer.reals.work import Meter, charge, metered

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
_TOKEN = re.compile(rf"(?P<token>{_NUMERAL.pattern}|[^\W\d]\w*|[=!<>]=|\S)")
_GRAMMAR = "a number may use + - * / ^, brackets, pi, sqrt, cos, sin, exp, ln, erf and tanh"
_OPERATORS: dict[str, Callable[[Terms, Terms], Terms]] = {
    "+": add,
    "-": subtract,
    "*": multiply,
    "/": quotient,
    "^": functions.power,
}
_SIGNS = {"==": [0], "!=": [-1, 1], "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1]}
_WITH_VARIABLES: dict[str, Callable[..., Terms]] = {
    "floor": functions.floor,
    "abs": functions.absolute,
    "min": functions.least,
    "max": functions.greatest,
}
_OPERATORS |= {name: _WITH_VARIABLES[name] for name in ("min", "max")}
_OPERATORS |= {name: partial(functions.indicator, signs) for name, signs in _SIGNS.items()}
_OPERATORS["%"] = functions.remainder
NEGATE = "~"
"""A leading minus sign, in postfix."""


class Formula:
    """Parsed text, in which `variables` stand for integers that are given later."""

    def __init__(self, text: str, variables: Sequence[str] = ()) -> None:
        self.text = text
        with located(f"cannot read {brief(text)}"):
            self._postfix = Parser(text, variables).whole()

    def terms(self, meter: Meter | None = None, **variables: int) -> Terms:
        stack: list[Terms] = []
        with located(f"cannot read {brief(self.text)}"), metered(meter or Meter(), self.text):
            for step in self._postfix:
                if step in _OPERATORS:
                    right = stack.pop()
                    stack.append(_combined(step, stack.pop(), right))
                elif function := _FUNCTIONS.get(step) or _WITH_VARIABLES.get(step):
                    charge(size(stack[-1]))
                    stack.append(function(stack.pop()))
                elif step == NEGATE:
                    stack.append(_combined("-", {}, stack.pop()))
                else:
                    stack.append(
                        constant(variables[step]) if step in variables else _constant(step)
                    )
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
        self.has_steps = bool(variables)
        """Whether comparisons, remainders and their kin are allowed."""

    def accept(self, *wanted: str) -> str | None:
        return self.unread.pop() if self.unread[-1] in wanted else None

    def expect(self, wanted: str) -> None:
        if self.accept(wanted) is None:
            found = brief(self.unread[-1]) if self.unread[-1] else "end"
            steps = "%, floor, abs, min, max, a comparison"
            also = f", and here {steps}, {' and '.join(self.variables)}" if self.variables else ""
            raise InputError(f"unexpected {found}; {_GRAMMAR}{also}")

    def whole(self) -> list[str]:
        self.comparison(0)
        self.expect("")
        return self.postfix

    def comparison(self, depth: int) -> None:
        self.sum(depth)
        if self.has_steps and (sign := self.accept(*_SIGNS)):
            self.sum(depth)
            self.postfix.append(sign)

    def sum(self, depth: int) -> None:
        self.product(depth)
        while sign := self.accept("+", "-"):
            self.product(depth)
            self.postfix.append(sign)

    def product(self, depth: int) -> None:
        self.power(depth)
        while sign := self.accept(*("*/%" if self.has_steps else "*/")):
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
        name = self.accept(*_FUNCTIONS, *(_WITH_VARIABLES if self.has_steps else ()))
        self.expect("(")
        self.comparison(depth + 1)
        while name in _OPERATORS and self.accept(","):
            self.comparison(depth + 1)
            self.postfix.append(name)
        self.expect(")")
        self.postfix += [name] if name and name not in _OPERATORS else []


def _combined(sign: str, x: Terms, y: Terms) -> Terms:
    if sign in "+-":  # Only like terms meet. The others are just copied.
        charge(len(x) + size(y) + size({basis: x[basis] for basis in y if basis in x}))
    else:
        charge(len(x) * size(y) + len(y) * size(x))
    result = _OPERATORS[sign](x, y)
    return _bounded(result) if result.keys() == {UNIT} else result


def _constant(token: str) -> Terms:
    numeral = _NUMERAL.fullmatch(token)
    if numeral is None:
        return functions.PI
    if len(token) > MAX_BITS // 3:
        raise InputError(f"it has more than {MAX_BITS:,} bits")
    whole, decimals, exponent = numeral.groups("0")
    # fmpz, unlike int, reads any number of digits.
    shift = fmpz(exponent.lstrip("+")) - len(decimals)
    digits = _bounded(constant(fmpz(whole + decimals)))
    return (
        _combined("*", digits, functions.power(constant(10), constant(shift))) if shift else digits
    )


def _bounded(x: Terms) -> Terms:
    if sum(c.height_bits() for c in x.values()) > MAX_BITS:
        raise InputError(f"it has more than {MAX_BITS:,} bits")
    return x
