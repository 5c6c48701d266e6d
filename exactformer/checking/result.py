"""What a check returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from exactformer.claims.proof import Expectation
from exactformer.diagnosis.findings import Comparison
from exactformer.displayed import Displayed
from exactformer.verdicts.outcome import Outcome

Fault = Literal["design", "rounding"]


@dataclass(frozen=True, kw_only=True)
class TwinResult:
    changes: Mapping[str, Any]
    parameters: Mapping[str, int | Fraction]
    outcome: Outcome


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Displayed, Outcome):
    id: str
    title: str
    note: str
    formula: Any
    expected: Expectation
    repaired_by: str | None
    parameters: Mapping[str, int | Fraction]
    arithmetic: str
    rounding_model: str | None
    domain_size: int | None
    """None for a theorem or a box, and if the claim was too large even to be built."""
    covers: str = ""
    """Without a finite domain, the words for what a pass covers. `{cells}` is their count."""
    depths: Sequence[int]
    """The number of layers in each model that was run. It is empty for a claim about formulas."""
    seed: int | None
    twins: Sequence[TwinResult]
    departure: Comparison | None
    fault: Fault | None
    """For a counterexample found in floats: "design" if the exact run fails on it too."""
    warnings: Sequence[str] = ()
    """Why the statement is probably not what was meant."""
    has_graph: bool = False
    computed_tensors: Sequence[str] = ()
    """Of an imported model: those that were taken as the floats that PyTorch computed."""

    @property
    def surprising(self) -> bool:
        """Whether the verdict contradicts its expectation, or a broken twin passed."""
        contradicted = self.holds is not None and self.holds != (self.expected == "holds")
        return contradicted or any(twin.outcome.holds for twin in self.twins)

    @property
    def unsettled(self) -> bool:
        return self.holds is None or any(twin.outcome.holds is None for twin in self.twins)
