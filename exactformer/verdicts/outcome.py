"""A verdict, with what it rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from exactformer.certificates.certificate import Certificate
from exactformer.claims.domains import Digits
from exactformer.engine.inputs import Input
from exactformer.verdicts.lengths import LengthCertificate

Verdict = Literal[
    "proved", "verified", "sampled", "refuted", "undecided", "estimated-true", "estimated-false"
]


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    variables: Sequence[Mapping[str, Any]]
    """The values of the claim's variables: one dict, or two for a collision."""
    inputs: Sequence[Input]
    """The model's input for each of those. It is empty for a claim about formulas."""
    about: str
    relation: str | None = None
    """`left relation right` is required, and false. None if a tie or a NaN gave no sides."""
    left: Any = None
    right: Any = None
    digits: Sequence[Digits] = field(default=(), repr=False)
    """Where its cases are in a finite domain, if they were found by their digits."""

    @property
    def failing_inputs(self) -> Sequence[Input]:
        """Those of the passes that go wrong."""
        return self.inputs


@dataclass(frozen=True, kw_only=True)
class WrongAnswer(Counterexample):
    """To a claim about every length. Its one variable is the `word`."""

    run_by: str
    shortest: bool = False
    """Whether every shorter word was shown right."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    verdict: Verdict
    method: str
    inputs_checked: int
    counterexample: Counterexample | None = None
    fails_in: str | None = None
    """For a set of roundings, the arithmetic among them in which the counterexample fails."""
    reason: str | None = None
    """Why it is undecided."""
    right_below: int | None = None
    """For a claim about every length that is not proved: all shorter words were shown right."""
    values: Mapping[str, Any] = field(default_factory=dict)
    fast_paths: Sequence[str] = ()
    cross_checked: int = 0
    """On how many inputs the plain pass was run too, and agreed."""
    certificate: Certificate | LengthCertificate | None = field(default=None, repr=False)
    assumes: Sequence[str] = ()
    """The steps from what was proved to the claim's prose that no machine has checked."""

    @property
    def holds(self) -> bool | None:
        """Which way the verdict points, however strongly. None if it is undecided."""
        return None if self.verdict == "undecided" else self.counterexample is None

    def __bool__(self) -> NoReturn:
        # Otherwise `assert check(claim)` would pass whatever the verdict.
        raise TypeError("a result is not a bool; look at its verdict")
