"""A pytest plugin that makes a test of each claim.

It is loaded into every pytest run, so the checker is imported only once a proof has been met.
"""

from __future__ import annotations

import symtable
import sys
from collections.abc import Generator, Iterator, Sequence
from importlib.util import decode_source
from itertools import product
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from exactformer.claims.proof import Claim, Proof, Settings

_BUDGETS = ("bits", "inputs", "layers")


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("exactformer", "checking the claims of exactformer proofs").addoption
    add("--xf-set", action="append", default=[], metavar="NAME=VALUE", help="Such as n=2..6.")
    add("--xf-arithmetic", action="append", metavar="NAME", help="Such as exact or bfloat16.")
    add("--xf-sample", type=int, metavar="N", help="Try N random inputs, not all.")
    for name in _BUDGETS:
        add(f"--xf-max-{name}", type=int, metavar="N", help=f"As check's --max-{name}.")


def pytest_pycollect_makeitem(
    collector: pytest.Module | pytest.Class, name: str, obj: Any
) -> ProofTests | None:
    proofs = sys.modules.get("exactformer.claims.proof")  # Without it there can be no proof.
    if proofs is None or not issubclass(type(obj), proofs.Proof):
        return None
    if not isinstance(collector, pytest.Module):
        return None
    if not getattr(obj, "__test__", True):  # pytest's own way to opt out.
        return None
    imported = not _is_assigned(collector, name)
    if imported and not any(proofs.is_written_in(claim, collector.path) for claim in obj):
        return None
    _proofs_met(collector.config).append(obj)
    return ProofTests.from_parent(collector, name=obj.name, proof=obj, imported=imported)


def _proofs_met(config: pytest.Config) -> list[Proof]:
    met: list[Proof] = vars(config).setdefault("_exactformer_proofs", [])  # pytest 6 has no stash.
    return met


def _is_assigned(module: pytest.Module, name: str) -> bool:
    """A proof that a test file only imports is its material, and not one of its tests."""
    table = symtable.symtable(decode_source(module.path.read_bytes()), str(module.path), "exec")
    return name in table.get_identifiers() and table.lookup(name).is_assigned()


def pytest_collection_finish(session: pytest.Session) -> None:
    """A mistyped parameter must not leave the claims to pass at their defaults."""
    if assignments := session.config.getoption("xf_set"):
        from exactformer.cli.targets import choices_of
        from exactformer.errors import InputError

        try:
            choices_of(assignments, _proofs_met(session.config))
        except InputError as error:
            if not session.testsfailed:  # A file that failed to load may have had the parameter.
                raise pytest.UsageError(str(error).replace("--set", "--xf-set", 1)) from None


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    outcome = yield
    if isinstance(item, ClaimTest):
        outcome.get_result().exactformer_verdict = item.verdict


def pytest_report_teststatus(report: pytest.TestReport) -> tuple[str, str, str] | None:
    """With -v, a pass says how strong it is: a sampled claim is not a verified one."""
    if report.when != "call" or not report.passed or hasattr(report, "wasxfail"):
        return None
    verdict = getattr(report, "exactformer_verdict", None)
    return ("passed", ".", f"PASSED ({verdict})") if verdict else None


class ClaimWarning(UserWarning):
    """A statement is probably not what was meant."""


class ProofTests(pytest.Collector):
    def __init__(self, *, proof: Proof, imported: bool, **node: Any) -> None:
        super().__init__(**node)
        self.proof, self.imported = proof, imported

    def collect(self) -> Iterator[ClaimTest]:
        from exactformer.claims.proof import is_written_in
        from exactformer.cli.targets import grids
        from exactformer.errors import InputError

        claims = [x for x in self.proof if not self.imported or is_written_in(x, self.path)]
        if not claims:
            raise self.CollectError(f"the proof {self.name} has no claims")
        given = self.config.getoption("xf_set")
        mine = [each for each in given if each.partition("=")[0].strip() in self.proof.parameters]
        try:
            by_claim = grids(claims, mine)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        arithmetics = dict.fromkeys(self.config.getoption("xf_arithmetic") or ["exact"])
        for claim, grid in by_claim.items():
            for settings, arithmetic in product(grid, arithmetics):
                name = _test_name(claim, settings, arithmetic)
                yield ClaimTest.from_parent(
                    self, name=name, claim=claim, settings=settings, arithmetic=arithmetic
                )


def _test_name(claim: Claim, settings: Settings, arithmetic: str) -> str:
    parts = [f"{name}={value}" for name, value in settings.items()]
    parts += [] if arithmetic == "exact" else [arithmetic]
    return f"{claim.name}[{','.join(parts)}]" if parts else claim.name


class ClaimTest(pytest.Item):
    def __init__(self, *, claim: Claim, settings: Settings, arithmetic: str, **node: Any) -> None:
        super().__init__(**node)
        # Even a project that makes errors of all warnings keeps its true claims passing.
        self.add_marker(pytest.mark.filterwarnings(f"always::{__name__}.ClaimWarning"))
        self.claim, self.settings, self.arithmetic = claim, settings, arithmetic
        self.verdict: str | None = None

    def runtest(self) -> None:
        from exactformer.budget import Budget
        from exactformer.checking.check import check
        from exactformer.errors import printable
        from exactformer.report import findings

        limits = {name: self.config.getoption(f"xf_max_{name}") for name in _BUDGETS}
        result = check(
            self.claim,
            self.settings,
            arithmetic=self.arithmetic,
            sample=self.config.getoption("xf_sample"),
            budget=Budget(**{name: limit for name, limit in limits.items() if limit is not None}),
        )
        self.verdict = result.verdict
        self.user_properties.append(("exactformer_verdict", result.verdict))
        for sentence in result.warnings:
            self.warn(ClaimWarning(printable(f"{result.id}: {sentence}")))
        if result.surprising or result.unsettled:
            lines = [*findings.statement(result), *findings.findings(result)]
            if result.unsettled:
                lines.append(("Options", "under pytest they start with --xf-, as in --xf-sample"))
            open_twin = ", but a broken twin is undecided" * (result.holds is not None)
            headline = findings.verdict(result) + ("" if result.surprising else open_twin)
            pytest.fail(_message(f"{result.id}: {headline}", lines), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        from exactformer.cli.blame import explain
        from exactformer.errors import printable

        is_verdict = isinstance(excinfo.value, pytest.fail.Exception)
        if is_verdict or self.config.getoption("fulltrace"):
            return super().repr_failure(excinfo, style)
        message = explain(excinfo.value)
        return printable(message) if message else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[str, int, str]:
        code = getattr(self.claim._function, "__code__", None)
        here = code is not None and code.co_filename == str(self.path)
        line = code.co_firstlineno - 1 if code and here else 0
        return str(self.path), line, f"{self.claim.proof.name}/{self.name}"


def _message(headline: str, lines: Sequence[tuple[str, str]]) -> str:
    from exactformer.errors import printable

    return "\n".join(map(printable, [headline, *(f"  {name:<9} {text}" for name, text in lines)]))
