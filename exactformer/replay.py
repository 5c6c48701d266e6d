"""Results as records of a file, and the checks that a record must pass to be believed again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.certificates.certificate import Certificate
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import TRUE, Rejected, as_term
from exactformer.certificates.values import truth
from exactformer.claims.boxes import Box
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Case, Instance
from exactformer.claims.networks import SymbolicNetwork, digest
from exactformer.claims.points import counterexample_at, strangers
from exactformer.claims.proof import Claim, Settings, instantiate, settings_of
from exactformer.claims.reruns import confirmed
from exactformer.claims.results import Counterexample, Result
from exactformer.claims.statements import Lookup, Statement
from exactformer.claims.theorems import TINY, Theorem, below
from exactformer.errors import InputError, Undecided, brief
from exactformer.formats import certificates
from exactformer.formats.certificates import Record, field
from exactformer.symbolic.paths import retracing

REPLAYABLE = ("proved", "refuted")


@dataclass(frozen=True, kw_only=True)
class Replayed:
    verdict: Literal["proved", "refuted", "rejected", "undecided"]
    id: str | None = None
    """Set only if the claim was rebuilt, and the record is about that very claim."""
    parameters: Settings | None = None
    arithmetic: str = "exact"
    certificate: Certificate | None = None
    counterexample: Counterexample | None = None
    assumes: Sequence[str] = ()
    reason: str | None = None


def record_of(claim: Claim, result: Result) -> Record:
    """For a result that is proved or refuted."""
    parameters = certificates.point_to_json(result.parameters)
    head = {"id": result.id, "parameters": parameters, "verdict": result.verdict}
    if result.counterexample is None:
        assert result.certificate is not None
        return head | certificates.certificate_to_json(result.certificate)
    instance, cases = instantiate(claim, result.parameters), result.counterexample.variables
    where: dict[str, Any]
    if isinstance(instance.statement, Theorem | Box):
        where = {"point": certificates.point_to_json(cases[0])}
    else:
        digits = result.counterexample.digits or [_digits(instance.statement, cases[0])]
        where = {"cases": [list(map(str, each)) for each in digits]}
    return head | {"arithmetic": result.arithmetic, "weights": _weights(instance), **where}


def _digits(statement: Statement, case: Case) -> Digits:
    """Of a case that the reduction made up, and so did not find by its digits."""
    assert isinstance(statement, Lookup)
    keys, values, order = statement.table.keys, statement.table.values, case.get("order", ())
    places = [keys.index(key) for key in order]
    shuffle = [sum(later < place for later in places[i:]) for i, place in enumerate(places)]
    return (*shuffle, *(values.index(case["f"][key]) for key in keys), keys.index(case["t"]))


def replay(record: Record, find: Callable[[str], Claim | None]) -> Replayed:
    """`find` gives the claim with an id, if its code is at hand. A record cannot name a file."""
    try:
        claim = find(field(record, "id", str))
        if record.get("verdict") == "proved":
            return _proof(record, claim)
        if record.get("verdict") == "refuted":
            return _counterexample(record, claim)
        raise Rejected(f"the verdict {brief(record.get('verdict'))} cannot be replayed")
    except (Rejected, InputError) as error:
        return Replayed(verdict="rejected", reason=str(error))
    except RecursionError:
        return Replayed(verdict="rejected", reason="it is nested too deeply")
    except Undecided as question:
        return Replayed(verdict="undecided", reason=str(question))


def _proof(record: Record, claim: Claim | None) -> Replayed:
    if claim is None:
        certificate = certificates.certificate_from_json(record)
        # Formulas speak for themselves. What a file says that a network computes is only hearsay.
        if certificate.sequent.run != TRUE or certificate.weights is not None or certificate.read:
            raise _script_needed()
        return Replayed(verdict="proved", certificate=certificate)
    settings, instance = _rebuilt(record, claim)
    theorem = instance.statement
    if not isinstance(theorem, Theorem):
        raise Rejected(f"{claim.id} is not a theorem")
    network = SymbolicNetwork(theorem)
    certificate = certificates.certificate_from_json(record, network.rows)
    threshold = certificate.threshold
    if digest(network.models) != certificate.weights:
        raise Rejected(f"the weights of {claim.id} are not those of the certificate")
    run = network.run(retracing(certificate.paths))[0] if network.models else TRUE
    given = below(theorem, None if threshold is None else str(as_term(threshold)))
    if (Sequent(given, network.goal, run), [*network.read]) != (
        certificate.sequent,
        certificate.read,
    ):
        raise Rejected(f"the statement of {claim.id} is not that of the certificate")
    if theorem.small is not None and not truth(below(theorem, TINY), certificate.example):
        raise Rejected(f"the example does not show that {theorem.small[1]} can be near 0")
    return Replayed(
        verdict="proved",
        id=claim.id,
        parameters=settings,
        certificate=certificate,
        assumes=network.assumes,
    )


def _counterexample(record: Record, claim: Claim | None) -> Replayed:
    if claim is None:
        raise _script_needed()
    settings, instance = _rebuilt(record, claim)
    arithmetic = arithmetic_named(field(record, "arithmetic", str))
    if arithmetic.kind == "estimate":
        raise Rejected(f"{arithmetic.name} can only estimate")
    if _weights(instance) != record.get("weights"):
        raise Rejected(f"the weights of {claim.id} are not those of the counterexample")
    if (found := _failure(record, instance, arithmetic)) is None:
        raise Rejected(f"{claim.id} does not fail there")
    return Replayed(
        verdict="refuted",
        id=claim.id,
        parameters=settings,
        arithmetic=arithmetic.name,
        counterexample=found,
    )


def _failure(record: Record, instance: Instance, arithmetic: Arithmetic) -> Counterexample | None:
    statement = instance.statement
    if not isinstance(statement, Theorem | Box):
        return confirmed(instance, arithmetic, _cases(record, instance))
    point = certificates.point_from_json(record, "point")
    if isinstance(statement, Theorem):
        if statement.small is not None:
            raise Rejected("no one point refutes a statement about all small enough values")
        if strangers(statement, point):
            raise Rejected("the point gives a value to something that is not in the statement")
        return counterexample_at(statement, point, arithmetic)
    sides = statement.sides
    if point.keys() != sides.keys() or not all(a <= point[x] <= b for x, (a, b) in sides.items()):
        raise Rejected("the point is not in the box")
    return confirmed(instance, arithmetic, [point])


def _cases(record: Record, instance: Instance) -> list[Case]:
    """Cases are stored as digits, so that none can lie outside the claim's domain."""
    domain, found = instance.statement.domain, {}
    for texts in field(record, "cases", list, list):
        if len(texts) != len(domain.radices) or not all(map(_is_digit, texts, domain.radices)):
            raise Rejected(f"{brief(texts)} is not a case of the claim")
        digits = tuple(map(int, texts))
        found[digits] = domain.element(digits)  # Each once, or a case would collide with itself.
    return list(found.values())


def _is_digit(text: Any, radix: int) -> bool:
    return isinstance(text, str) and text.isdecimal() and len(text) < 4000 and int(text) < radix


def _rebuilt(record: Record, claim: Claim) -> tuple[Settings, Instance]:
    settings = settings_of(claim, field(record, "parameters", dict, str))
    return settings, instantiate(claim, settings)


def _weights(instance: Instance) -> str | None:
    statement = instance.statement
    models = (
        SymbolicNetwork(statement).models if isinstance(statement, Theorem) else instance.models
    )
    return digest(models)


def _script_needed() -> Undecided:
    return Undecided(
        "it takes its claim's code; name its script after the file, or its MODEL --against"
    )
