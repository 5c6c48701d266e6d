"""Using one theorem in the proof of another."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactformer.claims.proof import Claim, instantiate, settings_of
from exactformer.claims.statements import Statement
from exactformer.claims.theorems import Cited, Theorem
from exactformer.errors import InputError, brief


def cite(
    theorem: Claim | Statement, at: Mapping[Any, Any] | None = None, *, on: Sequence[Any] = ()
) -> Any:
    """A lemma: the theorem's assumptions are proved `at` these values, and its conclusion is used.

    `at` maps symbols to terms, and sequences to functions of their indices. A claim is taken at its
    default parameters. If it is about a network, `on` lists the stages of this run that are its
    layers, and that they do what those layers do is proved as well.
    """
    found: Any = theorem
    if isinstance(theorem, Claim):
        found = instantiate(theorem, settings_of(theorem, {})).statement
    if not isinstance(found, Theorem) or found.small is not None:
        raise InputError(f"only a theorem without small can be cited, not {brief(theorem)}")
    if (found.reads is not None) != (found.has_unknown_rows and bool(on)) or (
        on and not found.reads
    ):
        raise InputError(
            "a theorem about a network is cited if its input is a function, and with on=[stages]"
        )
    return Cited(found, dict(at or {}), on)
