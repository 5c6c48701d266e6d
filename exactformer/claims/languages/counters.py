"""References that count: machines with integer registers, and formulas in the counts of tokens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import sympy

from exactformer.claims.conditions import formula_text
from exactformer.claims.languages.integer_formulas import as_condition, as_number
from exactformer.claims.languages.references import ACCEPT, REJECT, Reference
from exactformer.claims.languages.words import require_tokens
from exactformer.errors import InputError, Undecided, brief, located
from exactformer.model.model import Token, as_token

COUNT = "#"
"""A count's symbol is named by this and the token."""
MAX_BITS = 1 << 16


@dataclass(frozen=True)
class Rule:
    guard: Any
    updates: tuple[Any, ...]
    """The next value of every register, in terms of the old values. All are SymPy's."""


class Counters(Reference):
    """A state has an integer for each register."""

    labels = (ACCEPT, REJECT)

    def __init__(
        self, start: Mapping[Any, int], rules: Mapping[str, Sequence[Rule]], accepts: Any
    ) -> None:
        """The `rules` are listed under how their token prints."""
        self.registers, self.start = tuple(start), tuple(start.values())
        self.accepts, self._rules = accepts, rules
        with located("accepts"):
            self._accepts = as_condition(accepts, self.registers)
        self._compiled = {name: self._compile(name) for name in rules}

    def _compile(self, name: str) -> list[tuple[Any, list[Any]]]:
        registers = self.registers
        with located(f"rules[{name!r}]"):
            return [
                (as_condition(r.guard, registers), [as_number(x, registers) for x in r.updates])
                for r in self._rules[name]
            ]

    def rules_for(self, token: Token) -> Sequence[Rule]:
        """The first whose guard holds applies. If none does, that is an error."""
        return self._rules[str(token)]

    @property
    def control(self) -> list[Any]:
        """The registers that are only ever set to constants."""
        rules = [rule for listed in self._rules.values() for rule in listed]
        return [
            register
            for place, register in enumerate(self.registers)
            if all(r.updates[place].is_Integer or r.updates[place] == register for r in rules)
        ]

    def step(self, state: tuple[int, ...], token: Token) -> tuple[int, ...]:
        for guard, updates in self._compiled[str(token)]:
            if guard(state):
                after = [update(state) for update in updates]
                if any(x.denominator != 1 for x in after):
                    raise InputError(f"a rule gives a fraction for {self._at(state, token)}")
                if any(int(x).bit_length() > MAX_BITS for x in after):
                    raise Undecided(f"a register has grown past {MAX_BITS:,} bits")
                return tuple(map(int, after))
        raise InputError(f"no rule applies to {self._at(state, token)}")

    def _at(self, state: Sequence[int], token: Token) -> str:
        values = (f"{x} = {brief(value)}" for x, value in zip(self.registers, state, strict=True))
        return f"the token {brief(token)} at {', '.join(values)}"

    def answer(self, state: tuple[int, ...]) -> str:
        return ACCEPT if self._accepts(state) else REJECT

    def require_alphabet(self, alphabet: Sequence[Token]) -> None:
        require_tokens(self._rules, alphabet)
        for token in alphabet:
            if str(token) not in self._rules:
                raise InputError(f"the counters have no rules for the token {brief(token)}")

    def __str__(self) -> str:
        return f"accept if the counters end with {_text(self.accepts)}, and else reject"


class CountFormula(Counters):
    """Each register is the count of one token, so the order of a word does not matter."""

    def __init__(self, accepts: Any) -> None:
        counts = sorted(getattr(accepts, "free_symbols", ()), key=str)
        for symbol in counts:
            if symbol != count(str(symbol).removeprefix(COUNT)):
                raise InputError(f"accepts is a formula in xf.count(token), and {symbol} is none")
        rules = {
            x.name.removeprefix(COUNT): [Rule(sympy.true, tuple(y + int(y == x) for y in counts))]
            for x in counts
        }
        super().__init__(dict.fromkeys(counts, 0), rules, accepts)

    def rules_for(self, token: Token) -> Sequence[Rule]:
        return self._rules.get(str(token), [Rule(sympy.true, self.registers)])

    def step(self, state: tuple[int, ...], token: Token) -> tuple[int, ...]:
        return super().step(state, token) if str(token) in self._rules else state

    def require_alphabet(self, alphabet: Sequence[Token]) -> None:
        require_tokens(self._rules, alphabet)

    def __str__(self) -> str:
        return f"accept if {_text(self.accepts)}, and else reject"


def count(token: Any) -> Any:
    """How often the token occurs in the word: an integer SymPy symbol, for `every_length`."""
    return sympy.Symbol(f"{COUNT}{as_token(token)}", integer=True)


def counters(*, start: Mapping[Any, int], rules: Mapping[Any, Any], accepts: Any) -> Reference:
    """A reference for `every_length`. `start` gives each register, an integer symbol, its value.

    `rules[token]` lists pairs (guard, {register: next value}). The first whose guard holds applies,
    and its updates read the old values. A word is accepted if it ends where `accepts` holds.
    """
    if not isinstance(start, Mapping) or not isinstance(rules, Mapping):
        raise InputError("start is a dict by register, and rules is a dict by token")
    for register, value in start.items():
        # With a declared sign, SymPy would settle guards by what the rules need not respect.
        if type(register) is not sympy.Symbol or register != sympy.Symbol(
            register.name, integer=True
        ):
            raise InputError(f"a register is Symbol(name, integer=True), unlike {brief(register)}")
        if not isinstance(value, Integral):
            raise InputError(f"{register} must start at an integer, not {brief(value)}")
    named: dict[str, list[Rule]] = {}
    for token, listed in rules.items():
        with located(f"rules[{token!r}]"):
            if (name := str(as_token(token))) in named:
                raise InputError("another token prints in the same way")
            named[name] = _rules(listed, list(start))
    return Counters({x: int(value) for x, value in start.items()}, named, accepts)


def _rules(listed: Any, registers: Sequence[Any]) -> list[Rule]:
    rules: list[Rule] = []
    for pair in listed if isinstance(listed, list | tuple) and listed else [None]:
        if not (isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[1], Mapping)):
            raise InputError("expected a list of pairs (guard, {register: next value})")
        guard, updates = pair
        if rules and rules[-1].guard is sympy.true:
            raise InputError("no rule can follow the guard True; write Ne(a, b) for a != b")
        for register, value in updates.items():
            if register not in registers:
                raise InputError(f"{brief(register)} is none of the registers {brief(registers)}")
            if not isinstance(value, Integral | sympy.Expr):
                raise InputError(
                    f"{register} must be set to an integer formula, not {brief(value)}"
                )
        after = tuple(sympy.sympify(updates.get(x, x), strict=True) for x in registers)
        rules.append(Rule(sympy.true if guard is True else guard, after))
    return rules


def _text(formula: Any) -> str:
    """Brackets keep a disjunction apart from the "and" around it."""
    if isinstance(formula, sympy.And | sympy.Or):
        parts = (
            f"({_text(x)})" if isinstance(x, sympy.And | sympy.Or) else _text(x)
            for x in formula.args
        )
        return (" and " if isinstance(formula, sympy.And) else " or ").join(parts)
    return formula_text(formula)
