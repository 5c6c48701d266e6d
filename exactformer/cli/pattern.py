"""The command `pattern`. The work is imported only when it runs."""

import sys
from collections.abc import Iterator, Sequence
from itertools import product
from os.path import isfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from exactformer.cli import options as o
from exactformer.cli.overwriting import apart_from_inputs
from exactformer.errors import InputError, located, printable, unknown

if TYPE_CHECKING:
    from exactformer.patterns import Mask

app = typer.Typer(rich_markup_mode=None)

NAMES = ("window", "strided", "fixed", "star", "bigbird", "longformer", "causal", "ring", "full")
DEFAULT_LENGTH = 16
Setting: TypeAlias = tuple[dict[str, Any], tuple["Mask", ...]]
"""The parameters, and the cycle of patterns that they give."""

Source = Annotated[
    str,
    typer.Argument(
        metavar="FILE|NAME",
        help=f"A mask as JSON, CSV or .npy, or one of {', '.join(NAMES)}.",
        show_default=False,
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="For a named pattern: n=64, w=2..5, …"),
]
Plot = Annotated[
    str | None, typer.Option("--plot", metavar="FILE", help="Also draw it: svg, png, pdf.")
]
MaxBranches = Annotated[
    int | None,
    typer.Option(
        "--max-branches",
        metavar="N",
        help="The most dead ends in the search for a path. By default, 50000.",
    ),
]


@app.command()
def pattern(
    source: Source,
    assignments: Set = None,
    json: o.Json = False,
    html: o.Html = None,
    plot: Plot = None,
    max_branches: MaxBranches = None,
) -> int:
    """Find which conditions for universality an attention pattern meets.

    The conditions are sufficient, not necessary. Exit status: 2 for bad input; else 3 if the search
    for a path is undecided; else 0.
    """
    from exactformer.cli.commands import UNSETTLED
    from exactformer.cli.outputs import Outputs
    from exactformer.formats.files import write_atomically
    from exactformer.formats.inputs.saved import name_of
    from exactformer.patterns.analysis import MAX_BRANCHES, analyse
    from exactformer.report import patterns as report
    from exactformer.report.as_json import dumps
    from exactformer.report.terminal import Terminal

    Outputs(html=html, plot=plot)  # It refuses a path that cannot be written.
    budget = MAX_BRANCHES if max_branches is None else max_branches
    results: list[report.Subject] = []
    for parameters, cycle in cycles_of(source, assignments or [], [html, plot]):
        if results and (html or plot):
            raise InputError("--html and --plot show one pattern; give each parameter one value")
        with located(name_of(source)):
            results.append(
                report.Subject(name_of(source), parameters, analyse(*cycle, max_branches=budget))
            )
    if json:
        documents = list(map(report.document, results))
        print(dumps(documents[0] if len(results) == 1 else {"patterns": documents}))
    elif len(results) == 1:
        report.show_one(Terminal(), results[0])
    else:
        report.show_grid(Terminal(), results)
    if html or plot:
        from exactformer.report import pattern_plot  # matplotlib is slow to import.

        if html:
            write_atomically(html, pattern_plot.page(results[0]))
        if plot:
            write_atomically(plot, pattern_plot.image(results[0], Path(plot).suffix[1:].lower()))
    return UNSETTLED if any(x.analysis.path_search == "undecided" for x in results) else 0


def cycles_of(
    source: str,
    assignments: Sequence[str],
    outputs: Sequence[str | None],
    length: int = DEFAULT_LENGTH,
) -> Iterator[Setting]:
    """A file's patterns, or a named pattern at each setting, with n = `length` unless it is set."""
    from exactformer.formats.inputs.masks import load_cycle
    from exactformer.formats.inputs.saved import name_of

    def note(text: str) -> None:
        print(printable(f"exactformer: {name_of(source)}: {text}"), file=sys.stderr)

    if source.isalpha() and not isfile(source):
        yield from _named(source.lower(), assignments, length)
    elif assignments:
        raise InputError(f"--set is for a named pattern, and {name_of(source)} is a file")
    else:
        with apart_from_inputs(*outputs):
            cycle = load_cycle(source, note)
        yield {}, cycle


def _named(name: str, assignments: Sequence[str], length: int) -> Iterator[Setting]:
    from inspect import signature

    from exactformer import patterns
    from exactformer.claims.parameters import Integer, checked
    from exactformer.cli.targets import read_choices

    if name not in NAMES:
        raise InputError(f"{unknown('pattern', name, NAMES)}, or give a file's path")
    build = getattr(patterns, name)
    defaults = {key: each.default for key, each in signature(build).parameters.items()}
    defaults["n"] = length
    kinds = {key: Integer(default=value) for key, value in defaults.items()}
    choices = read_choices(assignments, kinds)
    for values in product(*choices.values()):
        with located(name):
            given = zip(choices, values, strict=True)
            parameters = defaults | {key: checked(key, kinds[key], value) for key, value in given}
            built = build(**parameters)
        yield parameters, built if isinstance(built, tuple) else (built,)
