"""`xf.counters` and formulas in the counts, from SymPy into the checker's language."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import sympy
from flint import fmpq

from exactformer.certificates.language import FALSE, TRUE, Formula, Term, is_integer, negate
from exactformer.claims.languages.counters import Counters, count
from exactformer.claims.languages.references import ACCEPT, REJECT
from exactformer.claims.languages.statement import Question
from exactformer.errors import brief
from exactformer.methods.counting.machines import Control, Machine, Move
from exactformer.methods.counting.premises import PremiseFails
from exactformer.methods.counting.quotients import (
    Definitions,
    all_of,
    any_of,
    constant,
    relation,
)
from exactformer.symbolic.polynomial import ONE, ZERO, Polynomial, polynomial


class RegisterMachine(Machine):
    def __init__(self, question: Question) -> None:
        assert isinstance(question.reference, Counters)
        self._reference, self._alphabet = question.reference, question.alphabet
        self._control = self._reference.control
        others = [x for x in self._reference.registers if x not in self._control]
        self._variables: dict[Any, Term] = {x: ("int", f"r{i}") for i, x in enumerate(others)}
        self.registers = {variable: str(x) for x, variable in self._variables.items()}

    def moves(
        self, control: Control, letter: int, counts: Sequence[Polynomial], definitions: Definitions
    ) -> list[Move]:
        values = {x: polynomial(variable) for x, variable in self._variables.items()}
        values |= zip(self._control, map(constant, control), strict=True)
        old, moves, unmatched = _Translation(values, definitions), [], TRUE
        for rule in self._reference.rules_for(self._alphabet[letter]):
            guard = old.condition(rule.guard)
            new = dict(zip(self._reference.registers, map(old.number, rule.updates), strict=True))
            if not all(is_integer(p.term()) for p in new.values()):
                raise PremiseFails("a rule of the reference may give a fraction")
            accepts = _Translation(new, definitions).condition(self._reference.accepts)
            moves.append(
                Move(
                    all_of(unmatched, guard),
                    tuple(int(new[x].constant or 0) for x in self._control),
                    {variable: new[x] for x, variable in self._variables.items()},
                    _answers(accepts),
                )
            )
            unmatched = all_of(unmatched, negate(guard))
        return [move for move in moves if move.guard != FALSE]

    def along(self, letters: Sequence[int]) -> Iterator[tuple[Control, Sequence[int]]]:
        reference, tokens = self._reference, (self._alphabet[letter] for letter in letters)
        for state in accumulate(tokens, reference.step, initial=reference.start):
            values = dict(zip(reference.registers, state, strict=True))
            yield tuple(values[x] for x in self._control), [values[x] for x in self._variables]

    def has(self, control: Control) -> bool:
        return len(control) == len(self._control)

    def describe(self, control: Control) -> str:
        return ", ".join(f"{x} = {value}" for x, value in zip(self._control, control, strict=True))


class CountMachine(Machine):
    """It has no state of its own, since the network's has the counts."""

    def __init__(self, question: Question) -> None:
        assert isinstance(question.reference, Counters)
        self.registers, self._accepts = {}, question.reference.accepts
        self._symbols = list(map(count, question.alphabet))

    def moves(
        self, control: Control, letter: int, counts: Sequence[Polynomial], definitions: Definitions
    ) -> list[Move]:
        translation = _Translation(dict(zip(self._symbols, counts, strict=True)), definitions)
        return [Move(TRUE, (), {}, _answers(translation.condition(self._accepts)))]

    def along(self, letters: Sequence[int]) -> Iterator[tuple[Control, Sequence[int]]]:
        return iter([((), ())] * (len(letters) + 1))

    def has(self, control: Control) -> bool:
        return not control

    def describe(self, control: Control) -> str:
        return ""


def _answers(accepts: Formula) -> list[tuple[Formula, Any]]:
    return [(accepts, ACCEPT), (negate(accepts), REJECT)]


class _Translation:
    def __init__(self, values: Mapping[Any, Polynomial], definitions: Definitions) -> None:
        self._values, self._definitions = values, definitions

    def condition(self, x: Any) -> Formula:
        if x is sympy.true or x is sympy.false:
            return TRUE if x else FALSE
        if isinstance(x, sympy.Rel):
            left, right = map(self.number, x.args[::-1] if x.rel_op in (">", ">=") else x.args)
            if x.rel_op == "!=":
                return negate(relation(left, "=", right))
            return relation(left, {">": "<", ">=": "<=", "==": "="}.get(x.rel_op, x.rel_op), right)
        parts = list(map(self.condition, x.args))
        match x:
            case sympy.And():
                return all_of(*parts)
            case sympy.Or():
                return any_of(*parts)
            case sympy.Not():
                return negate(*parts)
            case sympy.Implies():
                return any_of(negate(parts[0]), parts[1])
            case sympy.Xor():
                return reduce(_differ, parts)
            case sympy.Equivalent():
                return all_of(*(negate(_differ(*pair)) for pair in pairwise(parts)))
        raise PremiseFails(f"the reference has {brief(x)}")

    def number(self, x: Any) -> Polynomial:
        if isinstance(x, sympy.Symbol):
            return self._values[x]
        if isinstance(x, sympy.Rational):
            return ONE.scaled(fmpq(int(x.p), int(x.q)))
        parts, relu = list(map(self.number, x.args)), self._definitions.relu
        match x:
            case sympy.Add():
                return sum(parts, ZERO)
            case sympy.Mul():
                return prod(parts, start=ONE)
            case sympy.Pow() if x.exp.is_Integer and x.exp > 0:
                return prod([parts[0]] * int(x.exp), start=ONE)
            case sympy.Abs():
                return relu(parts[0]) + relu(ZERO - parts[0])
            case sympy.Max():
                return reduce(lambda a, b: a + relu(b - a), parts)
            case sympy.Min():
                return reduce(lambda a, b: a - relu(a - b), parts)
            case sympy.floor():
                return self._floor(parts[0])
            case sympy.ceiling():
                return ZERO - self._floor(ZERO - parts[0])
            case sympy.Mod() if x.args[1].is_Integer and x.args[1] > 0:
                return parts[0] - parts[1] * self._floor(parts[0].scaled(fmpq(1, int(x.args[1]))))
        raise PremiseFails(f"the reference has {brief(x)}")

    def _floor(self, p: Polynomial) -> Polynomial:
        if p.constant is not None:
            return constant(int(p.constant.floor()))
        return self._definitions.named(
            ("floor", p.text),
            True,
            lambda k: all_of(relation(k, "<=", p), relation(p, "<", k + ONE)),
        )


def _differ(a: Formula, b: Formula) -> Formula:
    return any_of(all_of(a, negate(b)), all_of(negate(a), b))
