"""The experiments' pictures: a measure against a setting, embeddings, and errors on a square."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import median
from typing import Any, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exactformer.formats.tensors import Floats
from exactformer.report.plots import BLUE, GREY, ORANGE
from exactformer.report.text import assignments

Row: TypeAlias = Mapping[str, Any]

COLOURS = [BLUE, ORANGE, "#2e8b57", "#8e44ad", "crimson", "#8c564b"]
MARKERS = "os^vDP*"


def grouped(rows: Sequence[Row], names: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups: dict[tuple[Any, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in names), []).append(row)
    return groups


def varying(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    return [name for name in names if len({row[name] for row in rows}) > 1]


@dataclass(frozen=True, kw_only=True)
class Curves:
    """A mark for each seed, and a line through their medians. The baseline is dashed."""

    x: str
    y: str
    baseline: str
    across: str
    down: str | None = None
    """The settings that have a column, and a row, of panels for each value."""
    log_above: float | None = None
    """From this height on, the scale is logarithmic."""

    def draw(self, figure: Figure, *, rows: Sequence[Row], settings: Sequence[str]) -> None:
        apart = [name for name in (self.down, self.across) if name]
        ups, sides = grouped(rows, apart[:-1]), grouped(rows, apart[-1:])
        shape = (len(ups), len(sides)) if len(sides) > 1 else (1, len(ups))
        figure.set_size_inches(7, 1.2 + 1.8 * shape[0])
        panels, by_panel = figure.subplots(*shape, sharey=True, squeeze=False), grouped(rows, apart)
        lines = varying(rows, [name for name in settings if name not in (self.x, *apart)])
        styles = list(grouped(rows, lines))
        for axes, (up, side) in zip(panels.flat, product(ups, sides), strict=True):
            for key, group in grouped(by_panel[up + side], lines).items():
                label = assignments(dict(zip(lines, key, strict=True))) or self.y
                self._curve(axes, group, styles.index(key), label)
            self._frame(axes, by_panel[up + side])
            title = assignments(dict(zip(apart, up + side, strict=True)))
            axes.set_title(title.replace(" = ", " =\n") if shape[1] > 5 else title, fontsize=9)
        for axes in panels[:, 0]:
            axes.set_ylabel(self.y.replace("_", " "))
        self._scale(panels[0, 0])
        handles, labels = panels[0, 0].get_legend_handles_labels()
        dashes = Line2D([], [], color=GREY, linestyle="--", linewidth=1)
        labels.append(self.baseline.replace("_", " "))
        figure.legend([*handles, dashes], labels, loc="outside lower center", ncols=3)

    def _curve(self, axes: Any, rows: Sequence[Row], index: int, label: str) -> None:
        colour, marker = COLOURS[index % len(COLOURS)], MARKERS[index % len(MARKERS)]
        marks = {"color": colour, "marker": marker, "markersize": 4, "fillstyle": "none"}
        axes.plot(*self._medians(rows, self.y), linewidth=1.2, label=label, **marks)
        xs, ys = ([row[name] for row in rows] for name in (self.x, self.y))
        axes.plot(xs, ys, linestyle="none", alpha=0.5, **marks)
        axes.plot(*self._medians(rows, self.baseline), "--_", color=colour, linewidth=0.7, zorder=0)

    def _frame(self, axes: Any, rows: Sequence[Row]) -> None:
        xs = sorted({row[self.x] for row in rows})
        axes.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
        axes.minorticks_off()
        axes.set_xticks(xs, map(str, xs))
        axes.set_xlabel(self.x)

    def _scale(self, axes: Any) -> None:
        if self.log_above:
            axes.set_yscale("symlog", linthresh=self.log_above, linscale=0.5)
            axes.set_ylim(top=1.5 * axes.get_ylim()[1])
            axes.yaxis.set_major_formatter("{x:g}")
        axes.set_ylim(bottom=-(self.log_above or 0) / 4)

    def _medians(self, rows: Sequence[Row], name: str) -> tuple[list[Any], list[float]]:
        groups = sorted(grouped(rows, [self.x]).items())
        return [x for (x,), _ in groups], [median(row[name] for row in each) for _, each in groups]


def planes(figure: Figure, *, panels: Mapping[str, Floats], title: str) -> None:
    """Each set of points in the plane that holds the most of their variance."""
    figure.set_size_inches(7, 2.5)
    figure.suptitle(title, fontsize=9)
    for axes, (name, points) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        directions, sizes, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        flat = directions[:, :2] * sizes[:2]
        flat /= np.linalg.norm(flat, axis=1).max()
        angles = np.linspace(0, 2 * np.pi, 100)
        axes.plot(np.cos(angles), np.sin(angles), ":", color=GREY, linewidth=0.6)
        axes.plot(*flat.T, "o", color=BLUE, markersize=3)
        for k, point in enumerate(flat):
            axes.annotate(str(k), point, xytext=(3, 3), textcoords="offset points", fontsize=7)
        share = (sizes[:2] ** 2).sum() / (sizes**2).sum()
        axes.set_title(f"{name}\n{share:.0%} of the variance", fontsize=8)
        axes.set(aspect="equal", xlim=(-1.25, 1.25), ylim=(-1.25, 1.25))
        axes.set_axis_off()


def squares(figure: Figure, *, panels: Mapping[str, Floats]) -> None:
    """Errors over the unit square, on one scale."""
    figure.set_size_inches(7, 2.4)
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    top = max(each.max() for each in panels.values())
    for axes, (name, errors) in zip(row, panels.items(), strict=True):
        place: Any = {"origin": "lower", "extent": (0, 1, 0, 1), "interpolation": "none"}
        image = axes.imshow(errors.T, vmin=0, vmax=top, cmap="Blues", **place)
        axes.set(title=name, xlabel="x1")
    row[0].set_ylabel("x2")
    figure.colorbar(image, ax=row, label="error")
