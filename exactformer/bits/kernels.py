"""The part of a precision report that is about all kernels, and not one order of operations."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from exactformer.arithmetic.any_order.intervals import MAX_BITS
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format
from exactformer.bits.options import LEAST_FLOAT_BITS, Options
from exactformer.bits.search import Search, Widths
from exactformer.checking.check import result_of
from exactformer.checking.kinds import decide
from exactformer.checking.result import Result
from exactformer.claims.instance import Instance
from exactformer.claims.languages.statement import EveryLength
from exactformer.claims.proof import Claim, Settings
from exactformer.verdicts.core import failing_in
from exactformer.verdicts.outcome import Outcome
from exactformer.verdicts.plan import Plan

FIRST_GUESS = 12
_EVERY_LENGTH = "a proof for every length is about one order of operations"


@dataclass
class KernelStudy:
    claim: Claim
    settings: Settings
    instance: Instance
    options: Options
    plan: Plan

    def results(self, in_one_order: Mapping[str, Result]) -> dict[str, Result]:
        return {name: self._result(name, plain) for name, plain in in_one_order.items()}

    def widths(self, guess: int | None) -> Widths | None:
        """The premises of one width allow every larger one, so no margin is checked."""
        if isinstance(self.instance.statement, EveryLength):
            return None
        if not self._widest.holds:
            checked = {self._highest: self._widest.verdict}
            return Widths(least=None, checked=checked, reason=self._widest.reason)
        found = Search(self._bounded_at, LEAST_FLOAT_BITS, self._highest).widths(
            guess or FIRST_GUESS, 0
        )
        return replace(found, complete="sampled" not in found.checked.values(), reason=None)

    def _result(self, name: str, plain: Result) -> Result:
        arithmetic = self.options.arithmetic(NAMED_FORMATS[name], any_order=True)
        if plain.counterexample:
            failed = failing_in(plain.arithmetic, plain)
            return replace(
                failed, arithmetic=arithmetic.name, rounding_model=arithmetic.rounding_model
            )
        if isinstance(self.instance.statement, EveryLength):
            outcome = Outcome(
                verdict="undecided", method="none", inputs_checked=0, reason=_EVERY_LENGTH
            )
        elif self.plan.refutes or self._widest.holds:
            outcome = decide(
                self.instance, arithmetic, replace(self.plan, already_tried=plain.arithmetic)
            )
        else:
            outcome = replace(self._widest, verdict="undecided", counterexample=None, fails_in=None)
        explain = outcome.holds is False
        return result_of(
            self.claim, self.settings, self.instance, arithmetic, self.plan, outcome, explain
        )

    @property
    def _highest(self) -> int:
        return min(MAX_BITS, self.options.max_width)

    @cached_property
    def _widest(self) -> Outcome:
        return self._decided(self._highest)

    def _bounded_at(self, width: int) -> Outcome:
        return self._widest if width == self._highest else self._decided(width)

    def _decided(self, width: int) -> Outcome:
        arithmetic = self.options.arithmetic(Format(width), any_order=True)
        return decide(self.instance, arithmetic, replace(self.plan, refutes=False))
