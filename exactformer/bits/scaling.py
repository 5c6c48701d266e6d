"""Bits against size: a sweep of precision reports along one parameter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import takewhile

from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.bits.results import Precision


@dataclass(frozen=True)
class Series:
    parameter: str
    fixed: Mapping[str, int | Fraction]
    """The other parameters."""
    reports: Sequence[Precision]
    """In order of growing size."""

    def size(self, report: Precision) -> int | Fraction:
        return report.parameters[self.parameter]

    @property
    def first_failures(self) -> dict[str, Precision | None]:
        """Success is not monotone in the size, so this is found by trying every size."""
        return {
            name: next((x for x in self.reports if _fails(x, name)), None) for name in NAMED_FORMATS
        }

    @property
    def safe_until(self) -> dict[str, Precision | None]:
        """The last of the sizes, from the first on, at which each format holds in any order."""
        return {
            name: [None, *takewhile(partial(_is_safe, name), self.reports)][-1]
            for name in NAMED_FORMATS
        }


def _is_safe(name: str, report: Precision) -> bool:
    return name in report.any_order and bool(report.any_order[name].holds)


def _fails(report: Precision, name: str) -> bool:
    return name in report.formats and report.formats[name].holds is False


def series_of(reports: Sequence[Precision]) -> list[Series]:
    """One claim's reports, along the parameter that takes the most values. None if none varies."""
    counts = {name: len({x.parameters[name] for x in reports}) for name in reports[0].parameters}
    parameter = max(counts, key=counts.__getitem__, default=None)
    if parameter is None or len(reports) == 1:
        return []
    groups: dict[tuple[tuple[str, int | Fraction], ...], list[Precision]] = {}
    for report in reports:
        others = tuple(item for item in report.parameters.items() if item[0] != parameter)
        groups.setdefault(others, []).append(report)
    return [
        Series(parameter, dict(others), sorted(group, key=lambda x: x.parameters[parameter]))
        for others, group in groups.items()
    ]
