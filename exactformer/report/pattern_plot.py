"""An attention pattern as a picture, and as a page."""

from functools import partial
from textwrap import fill

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from exactformer.errors import printable
from exactformer.report import plots
from exactformer.report.markup import lines_markup, tag
from exactformer.report.page import figure_markup, page_markup
from exactformer.report.patterns import Subject, densities, findings, headline

MAX_CELLS = 256
MAX_MARKED = 64
"""Past this many tokens, the marks of a path would hide the pattern."""
MAX_PATTERNS = 12
COLUMNS = 3
TITLE_WIDTH = 64


def image(subject: Subject, format: str) -> bytes:
    return plots.render(partial(_draw, subject=subject), format)


def page(subject: Subject) -> str:
    found = subject.analysis
    body = [
        tag("h2", subject.title),
        tag("h3", headline(found), "holds" if any(found.theorems.values()) else "open"),
        lines_markup(findings(found)),
        figure_markup(partial(_draw, subject=subject), "A row reads the columns that are blue."),
    ]
    return page_markup("Pattern report", body)


def _draw(figure: Figure, *, subject: Subject) -> None:
    found = subject.analysis
    n, p, drawn = len(found.cycle[0]), len(found.cycle), found.cycle[:MAX_PATTERNS]
    rows, columns = -(-len(drawn) // COLUMNS), min(p, COLUMNS)
    figure.set_size_inches(1 + 3.8 * columns, 0.9 + 3.8 * rows)
    path = np.array((found.hamiltonian_path or ()) if n <= MAX_MARKED else (), int)
    for index, mask in enumerate(drawn):
        axes = figure.add_subplot(rows, columns, index + 1)
        step, shares = densities(mask, MAX_CELLS)
        end = step * len(shares) - 0.5
        shades = np.where(shares > 0, 0.2 + 0.55 * shares, 0)  # One connection is still seen.
        axes.imshow(
            shades,
            cmap="Blues",
            vmin=0,
            vmax=1,
            extent=(-0.5, end, end, -0.5),
            interpolation="none",
        )
        if (here := mask.matrix[path[1:], path[:-1]]).any():
            size, label = min(8, 130 / n), "" if figure.legends else "the path"
            axes.plot(path[:-1][here], path[1:][here], "o", color="orange", ms=size, label=label)
            if label:
                figure.legend(loc="outside lower center")
        axes.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xlabel="token read", ylabel="token")
        axes.set_title(f"pattern {index}" if p > 1 else "")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.spines[:].set_visible(True)
    part = f": the first {len(drawn)} of {p:,} patterns" if len(drawn) < p else ""
    figure.suptitle(fill(printable(subject.title) + part, TITLE_WIDTH * columns), size=9)
