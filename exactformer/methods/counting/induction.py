"""The induction on the length: what is to be proved of an invariant, and the check that it is.

An invariant has facts about the counts, the sums and the registers for each value of the control
that can arise. It must hold at the start, and for each token it must imply two things: itself
after that token, and that the answer is then right. Each is an ordinary proof.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from exactformer.certificates.checker import Sequent, Step, check_proof
from exactformer.certificates.language import (
    FALSE,
    TRUE,
    Formula,
    Rejected,
    Term,
    as_formula,
    negate,
)
from exactformer.certificates.values import truth
from exactformer.claims.conditions import as_operand, equal
from exactformer.claims.languages.references import Automaton, Reference
from exactformer.claims.languages.regular import Regular
from exactformer.claims.languages.statement import Question
from exactformer.errors import brief
from exactformer.methods.counting.machines import Control, FiniteMachine, Machine, Move
from exactformer.methods.counting.networks import Counting, Row
from exactformer.methods.counting.quotients import (
    Definitions,
    Quotient,
    all_of,
    any_of,
    constant,
    relation,
)
from exactformer.model.model import Readout
from exactformer.reals.real import Real
from exactformer.symbolic.polynomial import ONE, ZERO, Polynomial, polynomial

Invariant: TypeAlias = Mapping[Control, Formula]
Obligation: TypeAlias = tuple[str, Control, int]
"""Whether it is about the "invariant" or the "answer", the control, and the letter that is read."""
Proofs: TypeAlias = Mapping[Obligation, Sequence[Step]]


@dataclass(frozen=True)
class Moves:
    moves: Sequence[Move]
    definitions: Formula


class Induction:
    def __init__(self, question: Question, network: Counting) -> None:
        self.question, self.network, self.machine = question, network, _machine(question)
        self.variables = [*network.readings[0].after, *self.machine.registers]
        self.length = sum(map(polynomial, network.counts), ONE)
        """Of the word with the token that is read."""
        self._steps: dict[tuple[Control, int], Moves] = {}

    def obligations(self, invariant: Invariant) -> Iterator[Obligation]:
        for control in invariant:
            for letter in range(len(self.question.alphabet)):
                yield from ((about, control, letter) for about in ("invariant", "answer"))

    def sequent(self, obligation: Obligation, invariant: Invariant, below: int | None) -> Sequent:
        """For the answers on words shorter than `below`, the invariant need last one token less."""
        about, control, letter = obligation
        step = self.step(control, letter)
        known = [relation(ZERO, "<=", polynomial(count)) for count in self.network.counts]
        if below is not None:
            known.append(relation(self.length, "<", constant(below - (about == "invariant"))))
        if about == "answer":
            known.append(relation(constant(self.question.min_length), "<=", self.length))
            goals = [self.is_right(move, letter) for move in step.moves]
        else:
            goals = [self._is_kept(move, letter, invariant) for move in step.moves]
        # So some rule of the reference has to apply, too.
        shows = any_of(*map(all_of, (move.guard for move in step.moves), goals))
        return Sequent(TRUE, shows, all_of(*known, invariant[control], step.definitions))

    def step(self, control: Control, letter: int) -> Moves:
        if (control, letter) not in self._steps:
            reading, own = self.network.readings[letter], Definitions("v")
            counts = [reading.after[count] for count in self.network.counts]
            moves = self.machine.moves(control, letter, counts, own)
            facts = all_of(*reading.definitions.facts, *own.facts)
            self._steps[control, letter] = Moves(moves, facts)
        return self._steps[control, letter]

    def _is_kept(self, move: Move, letter: int, invariant: Invariant) -> Formula:
        after = {**self.network.readings[letter].after, **move.after}
        return _substituted(invariant.get(move.control, FALSE), after)

    def is_right(self, move: Move, letter: int) -> Formula:
        return all_of(
            *(
                any_of(negate(wanted), negate(read), _gives(self.question.readout, logits, answer))
                for wanted, answer in move.answers
                for read, logits in self.network.readings[letter].logits
            )
        )

    def check(self, invariant: Invariant, proofs: Proofs, below: int | None) -> None:
        """Return only if the answer is right on all words from one token to `below`."""
        for control, facts in invariant.items():
            if not self.machine.has(control):
                raise Rejected(f"the reference has no control {brief(list(control))}")
            if not self._is_about_the_state(as_formula(facts)):
                raise Rejected("an invariant speaks only of the counts, sums and registers")
        control, registers = next(self.machine.along([]))
        start = {variable[1]: Real(0) for variable in self.variables}
        start |= {x[1]: Real(n) for x, n in zip(self.machine.registers, registers, strict=True)}
        if not truth(invariant.get(control, FALSE), start):
            raise Rejected("the invariant does not hold at the start")
        for obligation in self.obligations(invariant):
            about, control, letter = obligation
            try:
                sequent = self.sequent(obligation, invariant, below)
                check_proof(sequent, {}, proofs.get(obligation, []))
            except Rejected as error:
                token = brief(self.question.alphabet[letter])
                place = f"the {about} after {token} in the control {list(control)}"
                raise Rejected(f"{place}: {error}") from None

    def _is_about_the_state(self, formula: Formula) -> bool:
        """Any other variable would mean one thing before a token, and another after it."""
        if formula[0] in ("and", "or"):
            return all(map(self._is_about_the_state, formula[1:]))
        return formula[0] in ("<", "<=", "=") and all(
            atom.term in self.variables for side in formula[1:] for atom in polynomial(side).atoms
        )


def is_count_formula(reference: Reference) -> bool:
    if isinstance(reference, Automaton | Regular):
        return False
    from exactformer.claims.languages.counters import CountFormula  # SymPy is slow to import.

    return type(reference) is CountFormula


def _machine(question: Question) -> Machine:
    if isinstance(question.reference, Automaton | Regular):
        return FiniteMachine(question)
    from exactformer.methods.counting.registers import CountMachine, RegisterMachine

    return (CountMachine if is_count_formula(question.reference) else RegisterMachine)(question)


def _substituted(formula: Formula, values: Mapping[Term, Polynomial]) -> Formula:
    if formula[0] in ("and", "or"):
        parts = (_substituted(part, values) for part in formula[1:])
        return all_of(*parts) if formula[0] == "and" else any_of(*parts)
    sign, left, right = formula
    return relation(_at(left, values), sign, _at(right, values))


def _at(term: Term, values: Mapping[Term, Polynomial]) -> Polynomial:
    total = ZERO
    for monomial, coefficient in polynomial(term).terms.items():
        total += prod((values[atom.term] for atom in monomial), start=ONE.scaled(coefficient))
    return total


def _gives(readout: Readout, logits: Row, answer: Any) -> Formula:
    if readout.labels is None:
        is_number = isinstance(answer, Real)
        return logits[0].compared("=", Quotient(constant(answer))) if is_number else FALSE
    return any_of(
        *(
            _wins(logits, own, readout.ties)
            for own, label in enumerate(readout.labels)
            if equal(as_operand(label), answer)
        )
    )


def _wins(logits: Row, own: int, ties: str) -> Formula:
    conceding = {"fail": range(0), "first": range(own, len(logits)), "last": range(own)}[ties]
    rivals = ((j, logit) for j, logit in enumerate(logits) if j != own)
    return all_of(*(x.compared("<=" if j in conceding else "<", logits[own]) for j, x in rivals))
