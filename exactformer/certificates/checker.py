"""Checking a proof. It supposes that the conclusion is false, and must reach a contradiction.

A proof is a list of steps. Each step has a name, and adds one fact under that name by one rule.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from flint import fmpq

from exactformer.certificates import curves, language
from exactformer.certificates.axioms import axiom
from exactformer.certificates.language import (
    FALSE,
    TRUE,
    Formula,
    Rejected,
    Term,
    alternatives,
    as_formula,
    as_integer,
    as_term,
    minus,
    negate,
    substitute,
)
from exactformer.certificates.polynomials import constant
from exactformer.certificates.values import Point, truth
from exactformer.errors import InputError, Undecided, brief

Step: TypeAlias = Mapping[str, Any]
Facts: TypeAlias = Mapping[str, Formula]


@dataclass(frozen=True)
class Sequent:
    """For all values of the variables: if `given` and `run` are true, then so is `shows`."""

    given: Formula
    shows: Formula
    run: Formula = TRUE
    """What a network computes, in terms of the variables. Whoever ran it answers for this."""


def check_proof(sequent: Sequent, example: Point, proof: Sequence[Step]) -> None:
    """Return only if the sequent is true, and its assumptions hold at the `example`."""
    given, run, shows = map(as_formula, (sequent.given, sequent.run, sequent.shows))
    check_names(("and", given, run, shows))
    try:
        if not truth(given, example):
            raise InputError("an assumption is false there")
    except (InputError, Undecided) as error:
        raise Rejected(
            f"the example does not show that the assumptions can hold: {error}"
        ) from None
    _refute({"given": given, "run": run, "contrary": negate(shows)}, proof)


def check_names(formula: Formula) -> None:
    """A reader takes equal names for the same thing, so they must be."""
    variables = [node for node in language.nodes(formula) if node[0] in ("real", "int")]
    kinds = {name: (sort, len(indices)) for sort, name, *indices in variables}
    for sort, name, *indices in variables:
        if kinds[name] != (sort, len(indices)):
            raise Rejected(f"the name {name} is used for two different things")


class _RejectedStep(Rejected):
    """A rejection that names its step already."""


def _refute(known: Facts, steps: Sequence[Step]) -> None:
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise Rejected("a proof is a list of steps")
    facts, fact = dict(known), TRUE
    for step in steps:
        try:
            facts[step["name"]] = fact = RULES[step["rule"]](facts, step)
        except _RejectedStep:
            raise
        except (Rejected, InputError, Undecided) as error:
            raise _RejectedStep(f"{_title(step)}: {error}") from None
        except KeyError as error:
            raise _RejectedStep(f"{_title(step)}: there is no {brief(error.args[0])}") from None
        except (LookupError, TypeError, ValueError, ZeroDivisionError):
            raise _RejectedStep(f"{_title(step)}: it is malformed") from None
    if fact != FALSE:
        ending = f"ends at {_title(steps[-1])}" if steps else "is empty, and ends"
        raise Rejected(f"a proof {ending} without a contradiction")


def _title(step: Step) -> str:
    return f"step {brief(step.get('name'), 20)} ({brief(step.get('rule'), 20)})".replace("'", "")


def _fact(facts: Facts, step: Step, kind: str) -> Formula:
    fact = facts[step["from"]]
    if fact[0] != kind:
        raise Rejected(f"it needs a fact of the kind {kind!r}, not {fact[0]!r}")
    return fact


def _part(facts: Facts, step: Step) -> Formula:
    """Each part of a conjunction is true."""
    parts: dict[int, Formula] = dict(enumerate(_fact(facts, step, "and")[1:]))
    return parts[step["index"]]


def _together(facts: Facts, step: Step) -> Formula:
    return ("and", *(facts[name] for name in step["facts"]))


def _lemma(facts: Facts, step: Step) -> Formula:
    """A formula is true if its negation is contradictory."""
    formula = as_formula(step["formula"])
    _refute({**facts, step["name"]: negate(formula)}, step["proof"])
    return formula


def _cases(facts: Facts, step: Step) -> Formula:
    """Of a fact's alternatives, one that is not refuted is true. A proof of null leaves it open."""
    cases, proofs = alternatives(facts[step["from"]]), step["proofs"]
    if len(proofs) != len(cases):
        raise Rejected(f"there are {len(cases)} cases, but {len(proofs)} proofs")
    for case, proof in zip(cases, proofs, strict=True):
        if proof is not None:
            _refute({**facts, step["name"]: case}, proof)
    left = [case for case, proof in zip(cases, proofs, strict=True) if proof is None]
    return left[0] if len(left) == 1 else ("or", *left)


def _instance(facts: Facts, step: Step) -> Formula:
    """What is true throughout a range is true of an integer, if that is in the range."""
    _, variable, first, last, body = _fact(facts, step, "all")
    k = as_integer(step["at"])
    return ("if", ("and", ("<=", first, k), ("<=", k, last)), substitute(body, variable, k))


def _induction(facts: Facts, step: Step) -> Formula:
    """If some integer of a range has a property, then there is a first that has it."""
    _, variable, first, last, body = _fact(facts, step, "some")
    k = as_term(("int", step["first"]))
    if any(k[1] in language.names(fact) for fact in facts.values()):
        raise Rejected(f"the name {k[1]} is not new")
    none_before = ("all", variable, first, minus(k, "1"), negate(body))
    return ("and", ("<=", first, k), ("<=", k, last), substitute(body, variable, k), none_before)


def _integers(facts: Facts, step: Step) -> Formula:
    """Different integers are at least 1 apart."""
    _, left, right = _fact(facts, step, "<")
    return ("<=", ("+", as_integer(left), "1"), as_integer(right))


def _combination(facts: Facts, step: Step) -> Formula:
    """A sum of terms that are ≥ 0 cannot be negative, nor 0 if one of them is positive.

    A fact stands for its right side less its left. A product is c · t² · some facts, with c > 0.
    A multiple is any term times an equation.
    """
    terms: list[Term] = []
    positive = False
    for coefficient, root, factors in step["products"]:
        if _rational(coefficient) <= 0:
            raise Rejected(f"the coefficient {brief(coefficient)} is not positive")
        used = [facts[name] for name in factors]
        sides = [_difference(fact, ("<", "<=")) for fact in used]
        terms.append(("*", coefficient, as_term(root), as_term(root), *sides))
        positive |= root == "1" and all(fact[0] == "<" for fact in used)
    for multiplier, name in step["multiples"]:
        terms.append(("*", as_term(multiplier), _difference(facts[name], ("=",))))
    total = constant(("+", *terms))
    if total is None:
        raise Rejected("the terms do not cancel")
    if total > 0 or (total == 0 and not positive):
        raise Rejected(f"the terms add up to {brief(total)}, which is no contradiction")
    return FALSE


def _difference(fact: Formula, relations: Sequence[str]) -> Term:
    if fact[0] not in relations:
        raise Rejected(f"it needs a fact of the kind {relations[-1]!r}, not {fact[0]!r}")
    return minus(fact[2], fact[1])


def _bisection(facts: Facts, step: Step) -> Formula:
    curve, cuts = as_term(step["curve"]), list(map(_rational, step["cuts"]))
    return curves.positive_between(curve, cuts, step["orders"], as_term(step["at"]))


def _rational(data: Any) -> fmpq:
    if not isinstance(text := as_term(data), str):
        raise Rejected(f"{brief(data)} is not a rational")
    return fmpq(text)


RULES: dict[str, Callable[[Facts, Step], Formula]] = {
    "part": _part,
    "together": _together,
    "lemma": _lemma,
    "cases": _cases,
    "instance": _instance,
    "induction": _induction,
    "integers": _integers,
    "axiom": lambda facts, step: axiom(step["axiom"], step["terms"]),
    "combination": _combination,
    "bisection": _bisection,
}
