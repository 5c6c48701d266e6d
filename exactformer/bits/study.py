"""The searches behind one precision report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from math import floor

from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format, bounded
from exactformer.bits.kernels import KernelStudy
from exactformer.bits.options import LEAST_FIXED_BITS, LEAST_FLOAT_BITS, Options
from exactformer.bits.results import Exponents, Precision
from exactformer.bits.search import SURELY_NOT_ROUNDING, Search, Widths
from exactformer.bits.survey import Survey, survey
from exactformer.budget import current_budget
from exactformer.checking.check import result_of
from exactformer.checking.kinds import decide, fails_exactly, kind_of
from exactformer.checking.result import Result
from exactformer.claims.instance import Instance
from exactformer.claims.languages.statement import EveryLength
from exactformer.claims.proof import Claim, Settings, expectation, instantiate
from exactformer.claims.slips.equalities import python_equalities
from exactformer.doubts import gathering
from exactformer.errors import InputError, Undecided
from exactformer.methods.reduction import PremiseFails, reduction_of
from exactformer.reals.real import value_of
from exactformer.verdicts.outcome import Outcome, Verdict
from exactformer.verdicts.plan import Plan

SCAN_TO = 64
"""A small claim is checked at every width up to this and past the length of its numbers, or else up
to where nothing is rounded."""
SCAN_WORK = 300_000
"""How many rows, over all layers, inputs and widths, such a scan may take."""
LAYER_COST = 150
"""What it costs to start a layer, in rows."""
NOT_TRIED = "not tried, as a smaller size was too large; raise --max-inputs"
FALSE_OVER_THE_REALS = "the claim is false in exact arithmetic: the fault is in the design"
MAX_EXPONENT = 1 << 22
SWEEP_SHARE = 50
"""In a long sweep, one check may compute this fraction of the budget of inputs, in rows."""


class _TooLarge(Undecided):
    """No check could finish."""


class _FalseOverTheReals(Exception):
    """No number of bits will help."""


class Study:
    def __init__(
        self, claim: Claim, settings: Settings, options: Options, plan: Plan, briefly: bool
    ) -> None:
        self.claim, self.settings, self.options, self.briefly = claim, settings, options, briefly
        self.plan = replace(plan, enumerate_up_to=0)  # It is run many times, so take the quick way.

    def report(self, earlier: Precision | None, explained: set[str]) -> Precision:
        with gathering() as doubts:
            report = self._report(earlier, explained)
        slips = [*doubts.warnings(exact=False), *python_equalities(self.claim._functions)]
        return replace(report, warnings=[*slips, *report.warnings])

    def _report(self, earlier: Precision | None, explained: set[str]) -> Precision:
        claim, formula = self.claim, self.claim._bits
        report = Precision(
            id=claim.id,
            title=claim.title,
            expected=expectation(claim, self.settings),
            parameters=self.settings,
            rounding_model=self.options.description,
            has_accumulator=self.options.accumulator is not None,
            brief=self.briefly,
            bound_formula=formula,
            bound=None if formula is None else value_of(formula, self.settings),
        )
        if self.briefly and earlier and earlier.too_large and _has_grown(earlier, self.settings):
            # Even to build such a model takes long.
            return replace(report, reason=NOT_TRIED, too_large=True)
        try:
            self.instance = instantiate(claim, self.settings)
            if not kind_of(self.instance).has_precision:
                raise InputError("it has infinitely many inputs, and so no least width; use check")
            if isinstance(self.instance.statement, EveryLength):
                return self._in_any_order(self._for_every_length(report, explained), None)
            work = self._work()
            report = replace(report, formats=self._formats(explained))
            if fails_exactly(self.instance, report.formats["float64"]):
                raise _FalseOverTheReals
            if work * (SWEEP_SHARE if self.briefly else 1) <= SCAN_WORK:
                report = replace(report, exact_verdict=self._exact_verdict())
            return self._measured(self._in_any_order(report, earlier), work, earlier)
        except Undecided as question:
            return replace(report, reason=str(question), too_large=isinstance(question, _TooLarge))
        except _FalseOverTheReals:
            return replace(report, exact_verdict="refuted", reason=FALSE_OVER_THE_REALS)

    def _in_any_order(self, report: Precision, earlier: Precision | None) -> Precision:
        plan = replace(self.plan, refutes=not self.briefly)
        study = KernelStudy(self.claim, self.settings, self.instance, self.options, plan)
        guess = earlier.least_any_order_bits if earlier else None
        results, widths = study.results(report.formats), study.widths(guess)
        return replace(report, any_order=results, any_order_floats=widths)

    def _for_every_length(self, report: Precision, explained: set[str]) -> Precision:
        """A format that stalls a sum can be right where the reals are wrong, so all are tried."""
        exact = decide(self.instance, EXACT, self.plan).verdict
        report = replace(report, exact_verdict=exact, formats=self._formats(explained))
        if exact == "refuted":
            return replace(report, reason=FALSE_OVER_THE_REALS)
        if not report.formats["float64"].holds:
            return replace(report, reason="no width was searched for, as float64 is not proved")

        def least(kind: _Kind) -> Widths:
            def outcome_at(width: int) -> Outcome:
                return decide(self.instance, self.options.arithmetic(kind.format(width)), self.plan)

            search = Search(outcome_at, kind.lowest, min(self.options.max_width, SCAN_TO))
            return search.widths(1, self.options.margin)

        return replace(report, floats=least(_floating), fixed=least(_fixed))

    def _formats(self, explained: set[str]) -> dict[str, Result]:
        formats = {}
        for name, format in NAMED_FORMATS.items():
            arithmetic = self.options.arithmetic(format)
            outcome = decide(self.instance, arithmetic, self.plan)
            explain = outcome.holds is False and name not in explained
            formats[name] = result_of(
                self.claim, self.settings, self.instance, arithmetic, self.plan, outcome, explain
            )
        return formats

    def _measured(self, report: Precision, work: int, earlier: Precision | None) -> Precision:
        seen = survey(self.instance, briefly=self.briefly)
        bound = floor(report.bound) if report.bound is not None else None
        guesses = (earlier.least_float_bits, earlier.least_fixed_bits) if earlier else (None, None)
        kernels = report.any_order_floats
        enough = kernels.least if kernels and kernels.complete and self._has_graph else None
        floats = self._least(self.instance, _floating, guesses[0] or bound, work, seen, enough)
        fixed = self._least(self.instance, _fixed, guesses[1] or floats.least, work, seen)
        bit_exact = [
            self._least(seen.reproduction, kind, getattr(seen.outputs, kind.bits), work, seen)
            if seen.reproduction
            else None
            for kind in (_floating, _fixed)
        ]
        return replace(
            report,
            floats=floats,
            fixed=fixed,
            bit_exact_floats=bit_exact[0],
            bit_exact_fixed=bit_exact[1],
            binary=True if seen.reproduction else None if seen.outputs else False,
            exponents=self._exponents(floats.least, seen) if floats.least else None,
            magnitudes=seen.magnitudes,
            inputs_surveyed=seen.inputs,
            warnings=list(_past_the_scan(floats, seen)),
        )

    def _exact_verdict(self) -> Verdict:
        verdict = decide(self.instance, EXACT, self.plan).verdict
        if verdict == "refuted":
            raise _FalseOverTheReals
        return verdict

    def _work(self) -> int:
        """About how many rows one check computes. It raises if no check could finish."""
        instance, size = self.instance, self.instance.statement.domain.size
        length = len(instance.inputs(instance.first_cases(1))[0])
        if self.plan.sample is None and self.plan.method != "enumeration":
            try:
                return len(reduction_of(instance).table.keys) ** 2
            except PremiseFails:
                pass
        cases, limit = min(size, self.plan.sample or size), current_budget().inputs
        work = (cases * length + LAYER_COST) * sum(max(1, model.depth) for model in instance.models)
        if self.plan.sample is None and (SWEEP_SHARE * work if self.briefly else cases) > limit:
            sweep = " for a long sweep" if self.briefly else ""
            raise _TooLarge(
                f"the domain is too large{sweep}; raise --max-inputs, or try part with --sample N"
            )
        return work

    def _least(
        self,
        instance: Instance,
        kind: "_Kind",
        guess: int | None,
        work: int,
        seen: Survey,
        enough: int | None = None,
    ) -> Widths:
        """From the width that is `enough` on, the claim is known to hold."""
        plan = self.plan if instance is self.instance else Plan(progress=self.plan.progress)

        def outcome_at(width: int) -> Outcome:
            outcome = decide(instance, self.options.arithmetic(kind.format(width)), plan)
            if width >= SURELY_NOT_ROUNDING and fails_exactly(instance, outcome):
                raise _FalseOverTheReals
            return outcome

        lossless = enough or self._lossless(kind, seen)
        past = [max(SCAN_TO, x + self.options.margin) for x in (seen.longest, seen.longest_given)]
        blind = [] if self._has_graph else [*past, SCAN_TO]  # A graph is slow past 53 bits.
        scans = [] if self.briefly else [lossless] if lossless else blind
        scan_to = next((width for width in scans if work * width <= SCAN_WORK), 0)
        search = Search(outcome_at, kind.lowest, self.options.max_width)
        return search.widths(guess or 1, self.options.margin, scan_to, lossless)

    @property
    def _has_graph(self) -> bool:
        return any(model.graph for model in self.instance.models)

    def _lossless(self, kind: "_Kind", seen: Survey) -> int | None:
        if seen.lossless is None or self.options.changes_the_steps:
            return None
        return max(kind.lowest, getattr(seen.lossless, kind.bits))

    def _exponents(self, bits: int, seen: Survey) -> Exponents | None:
        """Bisect for a symmetric range, then trim each end. The range given has been checked."""
        outcomes: dict[tuple[int, int], Outcome] = {}

        def edge(limits: Callable[[int], tuple[int, int]], highest: int, guess: int) -> int | None:
            def outcome_at(size: int) -> Outcome:
                if limits(size) not in outcomes:
                    arithmetic = self.options.arithmetic(bounded(bits, *limits(size)))
                    outcomes[limits(size)] = decide(self.instance, arithmetic, self.plan)
                return outcomes[limits(size)]

            return Search(outcome_at, 0, highest).edge(guess)

        if (both := edge(lambda size: (-size, size), MAX_EXPONENT, seen.top_exponent)) is None:
            return None
        top = edge(lambda size: (-both, size), both, seen.top_exponent) or 0
        bottom = edge(lambda size: (-size, top), both, 0) or 0
        # A field of k bits has the exponents from 2 − 2^(k−1) to 2^(k−1) − 1.
        return Exponents(bits, -bottom, top, 1 + max(top, bottom + 1).bit_length())


def _past_the_scan(floats: Widths, seen: Survey) -> Iterator[str]:
    scanned = next(width for width in count(floats.least or 0) if width + 1 not in floats.checked)
    if floats.least and not floats.complete and seen.longest_given > max(scanned, SCAN_TO):
        yield (
            f"a weight or an input has {seen.longest_given:,} bits, but the widths were checked "
            f"only up to {scanned:,}; the claim may fail again at a larger one"
        )


def _has_grown(earlier: Precision, settings: Settings) -> bool:
    before = earlier.parameters
    return all(x == before[k] or (type(x) is int and x > before[k]) for k, x in settings.items())


@dataclass(frozen=True)
class _Kind:
    format: Callable[[int], Format]
    lowest: int
    bits: str


_floating = _Kind(Format, LEAST_FLOAT_BITS, "significand")
_fixed = _Kind(lambda bits: Format(None, -bits), LEAST_FIXED_BITS, "fraction")
