"""Certificates and points as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactformer.certificates.certificate import Certificate, Row, Shape
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import Rejected, as_formula
from exactformer.errors import brief
from exactformer.reals.real import Real, formula

Record = Mapping[str, Any]


def field(record: Record, name: str, kind: type | tuple[type, ...], of: type | None = None) -> Any:
    """A part of a record, which must be of this kind, and have items `of` that kind."""
    part = record.get(name)
    items: Any = part.values() if isinstance(part, dict) else part
    if not isinstance(part, kind) or (of and not all(isinstance(item, of) for item in items)):
        raise Rejected(f'its "{name}" is missing or malformed: {brief(part)}')
    return part


def point_to_json(point: Mapping[str, Any]) -> dict[str, str]:
    return {name: formula(Real(number)) for name, number in point.items()}


def point_from_json(record: Record, name: str) -> dict[str, Real]:
    return {place: Real(text) for place, text in field(record, name, dict, str).items()}


def certificate_to_json(certificate: Certificate) -> dict[str, Any]:
    return {
        **vars(certificate.sequent),
        "weights": certificate.weights,
        "threshold": certificate.threshold,
        "paths": certificate.paths,
        "read": certificate.read,
        "example": point_to_json(certificate.example),
        "proof": certificate.proof,
    }


def certificate_from_json(
    record: Record, input: Sequence[Row] = (), shape: Shape | None = None
) -> Certificate:
    """Raises `Rejected` unless the proof is right."""
    return Certificate(
        sequent=Sequent(*(as_formula(field(record, x, list)) for x in ("given", "shows", "run"))),
        example=point_from_json(record, "example"),
        proof=field(record, "proof", list),
        threshold=field(record, "threshold", (str, type(None))),
        weights=field(record, "weights", (str, type(None))),
        paths=field(record, "paths", list, str),
        read=field(record, "read", list, str),
        input=input,
        shape=shape,
    )
