"""What a method can find. None of it is a verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from exactformer.certificates.certificate import Certificate
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Case
from exactformer.verdicts.lengths import LengthCertificate


@dataclass(frozen=True)
class Passed:
    """The numbered cases that a method has passed, for the core to run some of them again."""

    size: int
    case_at: Callable[[int], Case]
    agrees: Callable[[int, Sequence[Any]], bool] | None = None
    """Whether what the plain pass observes is what the method saw. Without it, that is not run."""
    fullest: tuple[int, int | None] = 0, None
    """The case with the most conditions, and how many, if they were counted."""


@dataclass(frozen=True, kw_only=True)
class Evidence:
    count: int = 0
    """The inputs, cells or points that were settled."""
    values: Mapping[str, Any] = field(default_factory=dict)
    fast_paths: Sequence[str] = ()
    right_below: int | None = None
    """For a claim about every length: all shorter words were shown right."""


@dataclass(frozen=True, kw_only=True)
class Cover(Evidence):
    """The statement holds on its whole domain. Whatever returns this is trusted."""

    passed: Passed


@dataclass(frozen=True, kw_only=True)
class Sample(Evidence):
    """It holds on the part that was tried."""

    passed: Passed | None = None


@dataclass(frozen=True, kw_only=True)
class Suspects(Evidence):
    """It seems to fail on one case, or on two that collide."""

    cases: Sequence[Case]
    digits: Sequence[Digits] = ()


@dataclass(frozen=True, kw_only=True)
class Certified(Evidence):
    certificate: Certificate | LengthCertificate
    assumes: Sequence[str] = ()
    cases: Sequence[Case] = ()
    """A few that it covers, for the core to run by the plain pass."""


@dataclass(frozen=True, kw_only=True)
class Inconclusive(Evidence):
    """The method fits, and did not finish."""

    reason: str


@dataclass(frozen=True, kw_only=True)
class Unfit(Evidence):
    """The next method is to be tried. Without a `reason`, this one was not even wanted."""

    reason: str = ""
    advice: str = ""
