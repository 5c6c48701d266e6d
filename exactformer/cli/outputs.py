"""The report files that `check` and `precision` can write."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from exactformer.bits.results import Precision
from exactformer.bits.scaling import series_of
from exactformer.checking.replay import record_of
from exactformer.checking.result import Result
from exactformer.claims.proof import Claim
from exactformer.errors import InputError
from exactformer.formats.certificates import save_records
from exactformer.formats.files import write_atomically
from exactformer.report import tables
from exactformer.report.latex import as_latex

PLOT_FORMATS = ("svg", "png", "pdf")


@dataclass(frozen=True)
class Outputs:
    json: bool = False
    html: str | None = None
    csv: str | None = None
    latex: str | None = None
    plot: str | None = None
    certificates: str | None = None
    verbose: bool = False

    def __post_init__(self) -> None:
        """A long run should not end on a mistyped path."""
        paths = self.paths
        for path in paths:
            if Path(path).is_dir() or not Path(path).parent.is_dir():
                raise InputError(
                    f"{path}: cannot write it: it must be a file in an existing folder"
                )
        if len({Path(path).resolve() for path in paths}) < len(paths):
            raise InputError("two reports would be written to one file")
        if self.plot and self._plot_format not in PLOT_FORMATS:
            raise InputError(
                f"{self.plot}: a plot's name ends in one of .{', .'.join(PLOT_FORMATS)}"
            )

    def require_apart_from(self, checkpoint: str | os.PathLike[str] | None) -> None:
        if checkpoint and Path(checkpoint).resolve() in {Path(x).resolve() for x in self.paths}:
            raise InputError(f"{checkpoint}: a report would be written over the checkpoint")

    @property
    def paths(self) -> list[str]:
        given = self.html, self.csv, self.latex, self.plot, self.certificates
        return [path for path in given if path is not None]

    @property
    def _plot_format(self) -> str:
        return Path(self.plot or "").suffix[1:].lower()

    def write_check(self, results: Sequence[Result]) -> None:
        _write(self.csv, lambda: tables.as_csv(tables.check_data(results)))
        _write(self.latex, lambda: as_latex([tables.check_table(results)]))
        if self.html:
            from exactformer.report.html import check_page  # matplotlib is slow to import.

            write_atomically(self.html, check_page(results))

    def write_certificates(self, results: Mapping[Claim, Sequence[Result]]) -> None:
        if self.certificates is not None:
            found = [(claim, x) for claim in results for x in results[claim]]
            records = [
                record_of(*each) for each in found if each[1].verdict in ("proved", "refuted")
            ]
            save_records(records, self.certificates)

    def write_precision(self, claims: Sequence[Sequence[Precision]]) -> None:
        every = [report for reports in claims for report in reports]
        _write(self.csv, lambda: tables.as_csv(tables.precision_data(every)))
        _write(self.latex, lambda: as_latex([t for x in claims for t in tables.for_paper(x)]))
        if self.html or self.plot:
            from exactformer.report import html, plots  # matplotlib is slow to import.

            _write(self.html, lambda: html.precision_page(claims))
            if self.plot:
                drawing = partial(plots.bits_against_size, series=series_of(claims[0])[0])
                write_atomically(self.plot, plots.render(drawing, self._plot_format))


def _write(path: str | None, text: Callable[[], str]) -> None:
    if path is not None:
        write_atomically(path, text())
