"""The command `approximate`. The work is imported only when it runs."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exactformer.budget import Budget
from exactformer.cli import options as o
from exactformer.cli.pattern import cycles_of
from exactformer.errors import InputError

if TYPE_CHECKING:
    from exactformer.approximation.approximate import Approximation
    from exactformer.patterns import Mask

app = typer.Typer(rich_markup_mode=None)

Formulas = Annotated[
    str,
    typer.Argument(
        metavar="TARGET",
        help='A formula in x1, x2, … for each entry of each token, as in "x1*x2, abs(x1-x2)".',
    ),
]
Epsilon = Annotated[
    str, typer.Option("--epsilon", metavar="X", help="Such as 1/10. A list gives a table.")
]
Norm = Annotated[str, typer.Option("--norm", metavar="P", help="The p of the L^p norm.")]
Construction = Annotated[
    str, typer.Option("--construction", metavar="NAME", help="bigbird, dense, sparse or one-layer.")
]
Pattern = Annotated[
    str | None,
    typer.Option("--pattern", metavar="FILE|NAME", help="For sparse. By default, ring."),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="For a named pattern, such as w=2."),
]
Dimension = Annotated[
    int, typer.Option("--dimension", metavar="D", min=1, help="The entries of a token.")
]
Weights = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Also write the weights.")
]
Plot = Annotated[
    str | None,
    typer.Option("--plot", metavar="FILE", help="Also draw target and network: svg, png, pdf."),
]
MaxCells = Annotated[
    int, typer.Option("--max-cells", metavar="N", min=0, help="Past this, give the cost alone.")
]
MaxBits = Annotated[
    int, typer.Option("--max-bits", metavar="N", help="For longer ids, give the cost alone.")
]


@app.command()
def approximate(
    target: Formulas,
    epsilon: Epsilon,
    norm: Norm = "2",
    construction: Construction = "bigbird",
    pattern: Pattern = None,
    assignments: Set = None,
    dimension: Dimension = 1,
    output: Weights = None,
    plot: Plot = None,
    json: o.Json = False,
    max_cells: MaxCells = 256,
    max_bits: MaxBits = Budget.bits,
) -> int:
    """Build a network within ε of a function, and bound its error.

    Exit status: 2 for bad input; else 3 if some error is not shown to be below its ε; else 0.
    """
    from exactformer.approximation.approximate import approximate as build
    from exactformer.cli.commands import UNSETTLED
    from exactformer.cli.outputs import Outputs
    from exactformer.cli.progress import working
    from exactformer.report.approximations import approximation_document, show_approximations
    from exactformer.report.as_json import dumps
    from exactformer.report.terminal import Terminal

    tolerances, results = epsilon.split(","), []
    Outputs(plot=plot, certificates=output)  # A long run should not end on a mistyped path.
    if len(tolerances) > 1 and (output or plot):
        raise InputError("--output and --plot are for one network, so --epsilon takes one value")
    cycle = _cycle(pattern, assignments or [], [output, plot], target, dimension)
    with working("approximate") as advance:
        for done, tolerance in enumerate(tolerances):
            advance(done, len(tolerances))
            found = build(
                target,
                tolerance,
                norm=_norm(norm),
                construction=construction,
                dimension=dimension,
                pattern=cycle,
                max_cells=max_cells,
                budget=Budget(bits=max_bits),
            )
            results.append(found)
    _write(results[0], output, plot)
    if json:
        print(dumps({"approximations": list(map(approximation_document, results))}))
    else:
        show_approximations(Terminal(), results)
    return 0 if all(each.verdict == "verified" for each in results) else UNSETTLED


def _cycle(
    source: str | None, assignments: list[str], outputs: list[str | None], target: str, d: int
) -> tuple["Mask", ...] | None:
    """The patterns in a file, or a named pattern on the target's tokens."""
    from exactformer.approximation.targets import Target

    if source is None:
        if assignments:
            raise InputError("--set is for a named --pattern")
        return None
    (_, cycle), *others = islice(cycles_of(source, assignments, outputs, Target(target, d).n), 2)
    if others:
        raise InputError("a network has one pattern, so each --set takes one value")
    return cycle


def _norm(text: str) -> int:
    if text.lower() in ("inf", "infinity", "∞"):
        raise InputError("--norm must be finite: only its small volume keeps a ramp's error small")
    if not (text.isdecimal() and len(text) < 10):
        raise InputError("--norm takes a positive integer, such as 2")
    return int(text)


def _write(found: "Approximation", output: str | None, plot: str | None) -> None:
    from exactformer.formats.files import write_atomically
    from exactformer.formats.model_file.writer import save

    if found.model is None:
        if output or plot:
            typer.echo("exactformer: no network was built, so no file was written", err=True)
        return
    if output:
        save(found.model, output)
    if plot:
        from exactformer.report.approximation_plot import target_and_network
        from exactformer.report.plots import render  # matplotlib is slow to import.

        image = render(lambda x: target_and_network(x, found=found), Path(plot).suffix[1:].lower())
        write_atomically(plot, image)
