"""The digest of a model's weights. Saved files hold it, so it must last."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, is_dataclass
from fractions import Fraction
from typing import Any

from exactformer.certificates.language import Term
from exactformer.errors import InputError
from exactformer.model.graph import Programs
from exactformer.model.model import Model
from exactformer.reals.real import Real, formula
from exactformer.reals.syntax import Formula
from exactformer.symbolic.arithmetic import as_term
from exactformer.symbolic.polynomial import polynomial


def digest(models: Sequence[Model]) -> str | None:
    """It omits the names of classes, so a new stored class must have a field that tags it."""
    text = json.dumps(_spelled(models))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest() if models else None


def _spelled(x: Any) -> Any:
    if isinstance(x, Real):
        try:
            return canonical_term(x)
        except InputError:  # The checker's language has no erf or tanh.
            return formula(x)
    if isinstance(x, Fraction):
        return float(x)
    if isinstance(x, Formula):
        return x.text
    if isinstance(x, Programs):
        return x.digest
    if is_dataclass(x):
        # A field at its default is left out, so that adding one changes no older model's digest.
        parts = {field: _spelled(getattr(x, field.name)) for field in fields(x)}
        return {
            field.name: part
            for field, part in parts.items()
            if field.default is MISSING or part != _spelled(field.default)
        }
    if isinstance(x, Mapping):
        return [[_spelled(key), _spelled(part)] for key, part in x.items()]
    return list(map(_spelled, x)) if isinstance(x, list | tuple) else x


def canonical_term(x: Real) -> Term:
    return polynomial(as_term(x)).term()
