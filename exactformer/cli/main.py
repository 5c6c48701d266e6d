"""The commands and their options. The work is imported only when a command runs."""

import gc
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from exactformer.budget import Budget
from exactformer.cli.blame import explain
from exactformer.errors import Undecided, printable

app = typer.Typer(
    help="Check Transformer constructions in exact arithmetic.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TARGET]...",
        help="PROOF, PROOF/CLAIM, SCRIPT.py or SCRIPT.py/CLAIM. By default, every bundled proof.",
        show_default=False,
    ),
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter: n=4, n=2..6 or delta=1/2,1/3."),
]
Arithmetic = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="exact, ball:BITS, mpmath:BITS, numpy:float64 or numpy:float32."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, with every number in full.")]
MaxBits = Annotated[
    int, typer.Option(metavar="N", help="The precision at which a comparison gives up.")
]
MaxInputs = Annotated[int, typer.Option(metavar="N", help="The largest domain to enumerate.")]
MaxLayers = Annotated[int, typer.Option(metavar="N", help="The most layers of one family to run.")]


@app.command("list")
def list_proofs(targets: Targets = None, json: Json = False) -> int:
    """List the bundled proofs, with their claims and parameters."""
    from exactformer.cli import commands

    return commands.list_proofs(targets or [], json)


@app.command()
def check(
    targets: Targets = None,
    assignments: Set = None,
    arithmetic: Arithmetic = "exact",
    json: Json = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="auto, enumeration or reduction.")
    ] = "auto",
    sample: Annotated[
        int | None, typer.Option(metavar="N", help="Try N random inputs, not all.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the sample.")] = 0,
    max_bits: MaxBits = Budget.bits,
    max_inputs: MaxInputs = Budget.inputs,
    max_layers: MaxLayers = Budget.layers,
) -> int:
    """Check claims, and give each a verdict.

    Exit status: 2 for bad input; else 1 if a verdict is not the expected one; else 3 if something
    is undecided; else 0.
    """
    from exactformer.cli import commands

    budget = Budget(bits=max_bits, inputs=max_inputs, layers=max_layers)
    options = {"arithmetic": arithmetic, "method": method, "sample": sample, "seed": seed}
    return commands.check(targets or [], assignments or [], json, budget=budget, **options)


@app.command()
def run(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")],
    input: Annotated[
        str,
        typer.Argument(
            metavar="INPUT", help="JSON: rows of numbers, or tokens. - is standard input."
        ),
    ],
    arithmetic: Arithmetic = "exact",
    trace: Annotated[
        bool, typer.Option("--trace", help="Show scores, choices, margins and ties.")
    ] = False,
    json: Json = False,
    max_bits: MaxBits = Budget.bits,
    max_layers: MaxLayers = Budget.layers,
) -> int:
    """Run a model on one input."""
    from exactformer.cli import commands

    budget = Budget(bits=max_bits, layers=max_layers)
    return commands.run(model, input, arithmetic, trace, json, budget)


@app.command()
def export(
    target: Annotated[
        str,
        typer.Argument(metavar="TARGET", help="PROOF, PROOF/CLAIM or PROOF/MODEL; or a script."),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")
    ],
    assignments: Set = None,
) -> int:
    """Write a construction's weights as a model file."""
    from exactformer.cli import commands

    return commands.export(target, assignments or [], output)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # Exact runs make millions of numbers, and no cycles among them.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(status_of(sys.argv[1:]))


def status_of(arguments: list[str]) -> int:
    """Run a command line. Bad input gets one line on standard error, and no traceback."""
    try:
        status: int = app(arguments or ["--help"], prog_name="exactformer", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), 2)
    except Undecided as question:
        return _fail(f"undecided: {question}", 3)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("interrupted", 130)
    except BrokenPipeError:  # The reader has all that it wants. Python would complain at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (Exception, SystemExit) as error:
        message = explain(error)
        if message is None:  # A fault of ours, for which the traceback is the report.
            raise
        return _fail(message, 2)
    return status


def _fail(message: str, status: int) -> int:
    print("exactformer:", printable(" ".join(message.splitlines())), file=sys.stderr)
    return status
