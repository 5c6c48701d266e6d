"""The three pictures: bits against size, magnitude by layer, and attention at a failure."""

import io
import warnings
from collections.abc import Callable, Sequence
from math import isfinite, nan
from typing import Any

from matplotlib import rc_context
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.bits.results import Precision
from exactformer.bits.scaling import Series
from exactformer.diagnosis.attention_map import AttentionMap
from exactformer.errors import printable
from exactformer.reals.real import Real, enclose
from exactformer.report.text import assignments

BLUE, ORANGE, GREY = "#1f5fa8", "#d1600a", "#6b7280"
_STYLE: Any = {
    "text.parse_math": False,  # A layer's name may hold a $.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "exactformer",
}
Drawing = Callable[[Figure], None]


def render(drawing: Drawing, format: str = "svg") -> bytes:
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, image = Figure(figsize=(7, 3.6), layout="constrained"), io.BytesIO()
        drawing(figure)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        figure.savefig(image, format=format, dpi=160, metadata=undated)
    return image.getvalue()


def bits_against_size(figure: Figure, *, series: Series) -> None:
    axes, reports = figure.add_subplot(), series.reports
    sizes = [_height(series.size(report)) for report in reports]
    marker = "o" if len(reports) <= 40 else None
    curves: list[tuple[str, list[Any], dict[str, Any]]] = [
        (
            "floating point",
            [x.least_float_bits for x in reports],
            {"color": BLUE, "marker": marker},
        ),
        ("fixed point", [x.least_fixed_bits for x in reports], {"color": ORANGE, "marker": marker}),
        ("bound from a formula", [x.bound for x in reports], {"color": "black", "linestyle": "--"}),
    ]
    for rank, (label, bits, style) in enumerate(curves):
        if any(each is not None for each in bits):
            heights = [_height(each) for each in bits]
            axes.plot(
                sizes, heights, label=label, linewidth=1.2, markersize=4, zorder=5 - rank, **style
            )
    if min(sizes) > 0 and max(sizes) >= 32 * min(sizes):
        axes.set_xscale("log", base=2)
        _plain_ticks(axes.xaxis)
    elif all(size.is_integer() for size in sizes):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    top = 1.2 * max(axes.get_ylim()[1], 10)
    if top > 400:
        axes.set_yscale("log")
        _plain_ticks(axes.yaxis)
    else:
        axes.set_ylim(0, top)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    _format_lines(axes, series, top)
    title = ", ".join(filter(None, [reports[0].id, assignments(series.fixed)]))
    axes.set(xlabel=printable(series.parameter), ylabel="least bits", title=printable(title))
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=4)


def _plain_ticks(axis: Axis) -> None:
    """A log axis has its labels in math text, which `render` would print as it is written."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _format_lines(axes: Any, series: Series, top: float) -> None:
    """A line at each format's precision, with a cross where the format first fails."""
    label, labelled = "a format's first failure", -top
    for name, format in sorted(NAMED_FORMATS.items(), key=lambda item: item[1].bits_near_one):
        if (bits := format.bits_near_one) > top:
            continue
        axes.axhline(bits, color=GREY, linewidth=0.5, linestyle=":")
        clear = labelled * top ** (1 / 22) if axes.get_yscale() == "log" else labelled + top / 22
        labelled = max(bits, clear)  # Labels must not overlap.
        place = {"transform": axes.get_yaxis_transform(), "va": "center"}
        axes.text(1.01, labelled, name, color=GREY, fontsize=8, **place)
        if failure := series.first_failures[name]:
            axes.plot(
                _height(series.size(failure)), bits, "x", color="crimson", zorder=9, label=label
            )
            label = ""


def magnitude_by_layer(figure: Figure, *, report: Precision) -> None:
    axes, layers = figure.add_subplot(), report.magnitudes
    curves = [
        ("largest entry", [x.largest for x in layers], BLUE, "o-"),
        ("smallest non-zero entry", [x.smallest for x in layers], ORANGE, "s-"),
        ("largest score", [x.largest_score for x in layers], GREY, "^--"),
    ]
    for label, logs, colour, style in curves:
        heights = [nan if each is None else each for each in logs]
        axes.plot(heights, style, label=label, color=colour, linewidth=1.2, markersize=4)
    top, drawn = axes.get_ylim()[1], set()
    for name, format in NAMED_FORMATS.items():
        if (limit := (format.max_exponent or 0) + 1) <= top and limit not in drawn:
            drawn.add(limit)
            axes.axhline(limit, color="crimson", linewidth=0.5, linestyle=":")
            place: Any = {"transform": axes.get_yaxis_transform(), "va": "center"}
            axes.text(1.01, limit, f"{name} overflows", color=GREY, fontsize=8, **place)
    ticks = range(0, len(layers), 1 + len(layers) // 24)
    axes.set_xticks(ticks, [_label(layers[i].layer) for i in ticks], rotation=45, ha="right")
    axes.set(ylabel="log₂ of the size", title=printable(assignments(report.parameters)))
    figure.legend(loc="outside lower center", ncols=3)


def attention_at_failure(figure: Figure, *, window: AttentionMap, arithmetic: str) -> None:
    figure.set_size_inches(7, min(4.0, 1.5 + 0.3 * len(window.rows)))
    panels = figure.subplots(1, 2, sharey=True)
    maps: Sequence[Any] = [("exact", window.exact), (arithmetic, window.found)]
    # A softmax over many rows has no weight near 1.
    finite = [x for _, weights in maps for row in weights for x in row if isfinite(x)]
    scale: Any = {"vmin": min([0, *finite]), "vmax": max([0, *finite]) or 1}
    for axes, (title, weights) in zip(panels, maps, strict=True):
        axes.set_facecolor("crimson")  # It shows through where a weight is NaN.
        image = axes.imshow(weights, **scale, cmap="Blues", aspect="auto", interpolation="none")
        turned = 90 if max(window.columns) > 99 else 0
        axes.set_xticks(
            range(len(window.columns)), map(str, window.columns), fontsize=7, rotation=turned
        )
        rows = [f"→ {row}" if row == window.row else str(row) for row in window.rows]
        axes.set_yticks(range(len(rows)), rows, fontsize=7)
        axes.set(title=title, xlabel="row read")
        axes.spines[:].set_visible(True)
    panels[0].set_ylabel("row")
    figure.colorbar(image, ax=panels, label="weight", aspect=4 + len(window.rows))
    figure.suptitle(f"layer {_label(window.layer)}, head {window.head}")


def _height(number: Any) -> float:
    """Not a number, and so not drawn, if there is none or it is past the range of floats."""
    height = nan if number is None else float(enclose(Real(number), 64))
    return height if abs(height) < 1e300 else nan


def _label(name: str) -> str:
    return printable(name if len(name) <= 24 else name[:23] + "…")
