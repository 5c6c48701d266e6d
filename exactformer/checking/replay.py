"""Results as records of a file, and the checks that a record must pass to be believed again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.certificates.certificate import Certificate
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import TRUE, Formula, Rejected, as_term
from exactformer.certificates.records import (
    Record,
    certificate_from_json,
    certificate_to_json,
    field,
    point_to_json,
)
from exactformer.certificates.values import truth
from exactformer.checking.kinds import kind_of
from exactformer.checking.lengths import certificate_in
from exactformer.checking.result import Result
from exactformer.claims.instance import Instance
from exactformer.claims.languages.statement import EveryLength
from exactformer.claims.proof import Claim, Settings, instantiate, settings_of
from exactformer.claims.theorems import TINY, Theorem, below
from exactformer.errors import InputError, Undecided, brief
from exactformer.symbolic.digest import digest
from exactformer.symbolic.paths import retracing
from exactformer.verdicts import core
from exactformer.verdicts.evidence import Certified, Suspects
from exactformer.verdicts.lengths import LengthCertificate, Unsettled
from exactformer.verdicts.outcome import Counterexample, Outcome, Verdict
from exactformer.verdicts.symbolic_run import SymbolicNetwork, network_of


@dataclass(frozen=True, kw_only=True)
class Replayed:
    verdict: Verdict | Literal["rejected"]
    id: str | None = None
    """Set only if the claim was rebuilt, and the record is about that very claim."""
    parameters: Settings | None = None
    arithmetic: str = "exact"
    certificate: Certificate | LengthCertificate | None = None
    counterexample: Counterexample | None = None
    assumes: Sequence[str] = ()
    reason: str | None = None


def record_of(claim: Claim, result: Result) -> Record:
    """For a result that is proved or refuted."""
    parameters = point_to_json(result.parameters)
    head = {"id": result.id, "parameters": parameters, "verdict": result.verdict}
    if isinstance(certificate := result.certificate, LengthCertificate):
        about = {"arithmetic": certificate.arithmetic.name, "weights": certificate.weights}
        return {**head, **about, "method": certificate.method, "proof": certificate.to_json()}
    if result.counterexample is None:
        assert certificate is not None
        return head | certificate_to_json(certificate)
    instance = instantiate(claim, result.parameters)
    kind = kind_of(instance)
    ran = {"arithmetic": result.arithmetic, "weights": digest(kind.models(instance))}
    return {**head, **ran, **kind.store(instance, result.counterexample)}


def replay(record: Record, find: Callable[[str], Claim | None]) -> Replayed:
    """`find` gives the claim with an id, if its code is at hand. A record cannot name a file."""
    try:
        claim = find(field(record, "id", str))
        if record.get("verdict") == "proved":
            return (_for_every_length if "method" in record else _proof)(record, claim)
        if record.get("verdict") == "refuted":
            return _counterexample(record, claim)
        raise Rejected(f"the verdict {brief(record.get('verdict'))} cannot be replayed")
    except Undecided as question:
        return Replayed(verdict="undecided", reason=str(question))
    except (Rejected, InputError, Unsettled) as error:
        return Replayed(verdict="rejected", reason=str(error))
    except RecursionError:
        return Replayed(verdict="rejected", reason="it is nested too deeply")


def _proof(record: Record, claim: Claim | None) -> Replayed:
    if claim is None:
        certificate = certificate_from_json(record)
        # Formulas speak for themselves. What a file says that a network computes is only hearsay.
        if certificate.sequent.run != TRUE or certificate.weights is not None or certificate.read:
            raise _script_needed()
        return _replayed(core.proved(Certified(certificate=certificate)))
    settings, instance = _rebuilt(record, claim)
    theorem = instance.statement
    if not isinstance(theorem, Theorem):
        raise Rejected(f"{claim.id} is not a theorem")
    network = network_of(theorem)
    certificate = certificate_from_json(record, network.rows, network.shape)
    threshold = certificate.threshold
    if digest(network.models) != certificate.weights:
        raise Rejected(f"the weights of {claim.id} are not those of the certificate")
    run = _run_along(network, certificate) if isinstance(network, SymbolicNetwork) else network.run
    given = below(theorem, None if threshold is None else str(as_term(threshold)))
    if (Sequent(given, network.goal, run), [*network.read]) != (
        certificate.sequent,
        certificate.read,
    ):
        raise Rejected(f"the statement of {claim.id} is not that of the certificate")
    if theorem.small is not None and not truth(below(theorem, TINY), certificate.example):
        raise Rejected(f"the example does not show that {theorem.small[1]} can be near 0")
    outcome = core.proved(Certified(certificate=certificate, assumes=network.assumes))
    return _replayed(outcome, id=claim.id, parameters=settings)


def _run_along(network: SymbolicNetwork, certificate: Certificate) -> Formula:
    run = network.run(retracing(certificate.paths))[0] if network.models else TRUE
    if network.models and run != certificate.sequent.run:
        # The first release split on every comparison.
        return network.run(retracing(certificate.paths), eagerly=True)[0]
    return run


def _for_every_length(record: Record, claim: Claim | None) -> Replayed:
    if claim is None:
        raise _script_needed()
    settings, instance = _rebuilt(record, claim)
    if not isinstance(instance.statement, EveryLength):
        raise Rejected(f"{claim.id} is not about every length")
    arithmetic = _same_network(record, claim, instance, "certificate")
    outcome = core.proved(Certified(certificate=certificate_in(instance, arithmetic, record)))
    return _replayed(outcome, id=claim.id, parameters=settings, arithmetic=arithmetic.name)


def _same_network(record: Record, claim: Claim, instance: Instance, what: str) -> Arithmetic:
    """Gives the arithmetic in which the record speaks of it."""
    arithmetic = arithmetic_named(field(record, "arithmetic", str))
    if not arithmetic.encloses:
        raise Rejected(f"{arithmetic.name} can only estimate")
    if digest(kind_of(instance).models(instance)) != record.get("weights"):
        raise Rejected(f"the weights of {claim.id} are not those of the {what}")
    return arithmetic


def _counterexample(record: Record, claim: Claim | None) -> Replayed:
    if claim is None:
        raise _script_needed()
    settings, instance = _rebuilt(record, claim)
    arithmetic, kind = _same_network(record, claim, instance, "counterexample"), kind_of(instance)
    suspects = Suspects(cases=kind.restore(instance, record))
    if (outcome := core.refuted(suspects, "replay", instance, arithmetic, kind.confirm)) is None:
        raise Rejected(f"{claim.id} does not fail there")
    return _replayed(outcome, id=claim.id, parameters=settings, arithmetic=arithmetic.name)


def _replayed(outcome: Outcome, **about: Any) -> Replayed:
    shared = ("verdict", "certificate", "counterexample", "assumes")
    return Replayed(**{name: getattr(outcome, name) for name in shared}, **about)


def _rebuilt(record: Record, claim: Claim) -> tuple[Settings, Instance]:
    settings = settings_of(claim, field(record, "parameters", dict, str))
    return settings, instantiate(claim, settings)


def _script_needed() -> Undecided:
    return Undecided(
        "it takes its claim's code; name its script after the file, "
        "or its MODEL --against or --accepts"
    )
