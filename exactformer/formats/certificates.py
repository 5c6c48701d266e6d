"""The file that `check --certificates` writes and `replay` reads. It holds data, and no prose."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from exactformer.arithmetic.real import Real
from exactformer.arithmetic.syntax import formula
from exactformer.certificates.certificate import Certificate, Row
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import Rejected, as_formula
from exactformer.errors import InputError, brief, located
from exactformer.formats.files import read_json, write_atomically

FORMAT = "exactformer-certificates/1"
MAX_NESTING = 800
"""A proof nests a few levels deeper with each case split."""
Record = Mapping[str, Any]


def save_records(records: Sequence[Record], path: str | os.PathLike[str]) -> None:
    lines = ",\n".join(json.dumps(x, ensure_ascii=False, separators=(",", ":")) for x in records)
    write_atomically(path, f'{{"format": "{FORMAT}", "results": [\n{lines}\n]}}\n')


def load_records(path: str | os.PathLike[str]) -> list[Record]:
    with located(str(path)):
        document = read_json(path, MAX_NESTING)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise InputError(f'its "format" must be "{FORMAT}", as check --certificates writes')
        records = document.get("results")
        if not isinstance(records, list) or not all(isinstance(x, dict) for x in records):
            raise InputError('"results" must be a list of objects')
    return records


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


def certificate_from_json(record: Record, input: Sequence[Row] = ()) -> Certificate:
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
    )
