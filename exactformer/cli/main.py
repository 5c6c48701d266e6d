"""The commands. The work is imported only when a command runs."""

import gc
import io
import os
import sys
import traceback
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from exactformer import __version__
from exactformer.budget import Budget
from exactformer.cli import approximate, importing, pattern, train
from exactformer.cli import options as o
from exactformer.cli.blame import explain
from exactformer.cli.new import write_starter
from exactformer.cli.overwriting import apart_from_inputs
from exactformer.errors import OUT_OF_MEMORY, Undecided, printable
from exactformer.fast_paths import CROSS_CHECKS

INTERNAL_ERROR, CLOSED_PIPE = 70, 141

app = typer.Typer(
    help="Check Transformer constructions in exact arithmetic.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(importing.app, name="import")
for module in (approximate, pattern, train):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"exactformer {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def new(file: o.NewScript) -> int:
    """Write a proof script to start from."""
    return write_starter(file)


@app.command("list")
def list_proofs(targets: o.Targets = None, json: o.Json = False, verbose: o.Verbose = False) -> int:
    """List the bundled proofs, or the claims and parameters of one."""
    from exactformer.cli import commands

    return commands.list_proofs(targets or [], json, verbose)


@app.command()
def check(
    targets: o.Targets = None,
    assignments: o.Set = None,
    against: o.Against = None,
    lengths: o.Lengths = None,
    tolerance: o.Tolerance = None,
    accepts: o.Accepts = None,
    arithmetic: o.Arithmetic = "exact",
    accumulator: o.Accumulator = None,
    divide_last: o.DivideLast = False,
    json: o.Json = False,
    html: o.Html = None,
    csv: o.Csv = None,
    latex: o.Latex = None,
    certificates: o.Certificates = None,
    verbose: o.Verbose = False,
    strict: o.Strict = False,
    method: o.Method = "auto",
    sample: o.Sample = None,
    seed: o.Seed = 0,
    cross_check: o.CrossCheck = CROSS_CHECKS,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    checkpoint: o.Checkpoint = None,
    timeout: o.Timeout = None,
    max_bits: o.MaxBits = Budget.bits,
    max_inputs: o.MaxInputs = Budget.inputs,
    max_layers: o.MaxLayers = Budget.layers,
    max_branches: o.MaxBranches = Budget.branches,
) -> int:
    """Check claims, and give each a verdict.

    Exit status: 2 for bad input; else 1 if a verdict is not the expected one, or under --strict
    if there is a warning; else 3 if something is undecided; else 0.
    """
    from exactformer.checking.workers.schedule import Resources
    from exactformer.cli import commands, outputs
    from exactformer.cli.against import Request

    with apart_from_inputs(html, csv, latex, certificates):
        return commands.check(
            targets or [],
            assignments or [],
            Request(against, lengths, tolerance, accepts),
            outputs.Outputs(json, html, csv, latex, certificates=certificates, verbose=verbose),
            Resources(jobs=jobs, scheduler=scheduler, checkpoint=checkpoint, timeout=timeout),
            strict=strict,
            arithmetic=_with_options(arithmetic, accumulator, divide_last),
            method=method,
            sample=sample,
            seed=seed,
            cross_check=cross_check,
            budget=Budget(
                bits=max_bits, inputs=max_inputs, layers=max_layers, branches=max_branches
            ),
        )


@app.command()
def replay(
    file: o.CertificateFile,
    scripts: o.Scripts = None,
    against: o.Against = None,
    tolerance: o.Tolerance = None,
    accepts: o.Accepts = None,
    json: o.Json = False,
    max_inputs: o.MaxInputs = Budget.inputs,
) -> int:
    """Recheck saved proofs and counterexamples, and print what each establishes.

    Exit status: 2 for bad input; else 1 if one is rejected; else 3 if one needs a script that was
    not named; else 0.
    """
    from exactformer.cli.against import Request
    from exactformer.cli.replay import replay_file

    request = Request(against, None, tolerance, accepts)
    return replay_file(file, scripts or [], request, json, Budget(inputs=max_inputs))


@app.command()
def precision(
    targets: o.Targets = None,
    assignments: o.Set = None,
    against: o.Against = None,
    lengths: o.Lengths = None,
    tolerance: o.Tolerance = None,
    accepts: o.Accepts = None,
    accumulator: o.Accumulator = None,
    divide_last: o.DivideLast = False,
    inner: o.Inner = None,
    scale_first: o.ScaleFirst = False,
    saturate: o.Saturate = False,
    rounded_angles: o.RoundedAngles = False,
    json: o.Json = False,
    html: o.Html = None,
    csv: o.Csv = None,
    latex: o.Latex = None,
    plot: o.Plot = None,
    margin: o.Margin = 4,
    max_width: o.MaxWidth = 1024,
    method: o.Method = "auto",
    sample: o.Sample = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = 1,
    scheduler: o.Scheduler = None,
    max_bits: o.MaxBits = Budget.bits,
    max_inputs: o.MaxInputs = Budget.inputs,
    max_layers: o.MaxLayers = Budget.layers,
) -> int:
    """Find how many bits a claim needs, and which formats it survives."""
    from exactformer.checking.workers.schedule import Resources
    from exactformer.cli import commands, outputs
    from exactformer.cli.against import Request

    with apart_from_inputs(html, csv, latex, plot):
        return commands.precision(
            targets or [],
            assignments or [],
            Request(against, lengths, tolerance, accepts),
            outputs.Outputs(json, html, csv, latex, plot),
            Resources(jobs=jobs, scheduler=scheduler),
            accumulator=accumulator,
            divide_last=divide_last,
            inner=inner,
            scale_first=scale_first,
            saturate=saturate,
            rounded_angles=rounded_angles,
            margin=margin,
            max_width=max_width,
            method=method,
            sample=sample,
            seed=seed,
            budget=Budget(bits=max_bits, inputs=max_inputs, layers=max_layers),
        )


def _with_options(arithmetic: str, accumulator: str | None, divide_last: bool) -> str:
    wider = "" if accumulator is None else f",accumulator={accumulator}"
    return arithmetic + wider + (",divide-last" if divide_last else "")


@app.command()
def run(
    model: o.ModelFile,
    input: o.InputFile,
    mask: o.Mask = None,
    arithmetic: o.Arithmetic = "exact",
    accumulator: o.Accumulator = None,
    divide_last: o.DivideLast = False,
    trace: o.Trace = False,
    steps: o.Steps = None,
    stop: o.Stop = None,
    json: o.Json = False,
    max_bits: o.MaxBits = Budget.bits,
    max_layers: o.MaxLayers = Budget.layers,
) -> int:
    """Run a model on one input, or let it write tokens after that."""
    from exactformer.cli.running import run_file

    budget = Budget(bits=max_bits, layers=max_layers)
    arithmetic = _with_options(arithmetic, accumulator, divide_last)
    return run_file(model, input, mask, arithmetic, budget, trace, steps, stop, json)


@app.command()
def export(target: o.Exported, output: o.Output, assignments: o.Set = None) -> int:
    """Write a construction's weights as a model file."""
    from exactformer.cli import commands

    return commands.export(target, assignments or [], output)


def main() -> NoReturn:
    gc.set_threshold(100_000)  # Exact runs make millions of numbers, and no cycles among them.
    sys.stdout, sys.stderr = (x or io.StringIO() for x in (sys.stdout, sys.stderr))  # If closed.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = status_of(sys.argv[1:])
    except Exception:  # A fault of ours, for which the traceback is the report.
        traceback.print_exc()
        status = INTERNAL_ERROR
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


def status_of(arguments: list[str]) -> int:
    """Run a command line. Bad input gets one line on standard error, and no traceback."""
    try:
        status: int = app(arguments or ["--help"], prog_name="exactformer", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        return _fail(getattr(error, "format_message", error.__str__)(), 2)
    except Undecided as question:
        return _fail(f"undecided: {question}", 3)
    except MemoryError:
        return _fail(f"undecided: {OUT_OF_MEMORY}", 3)
    except (KeyboardInterrupt, typer.Abort):
        return _fail("interrupted", 130)
    except (Exception, SystemExit) as error:
        # Typer turns a closed pipe into an exit.
        if isinstance(
            error.__context__ if isinstance(error, SystemExit) else error, BrokenPipeError
        ):
            return CLOSED_PIPE
        message = explain(error)
        if message is None and isinstance(error, OSError):
            message = f"{error.filename or 'cannot write the output'}: {error.strerror}"
        if message is None:
            raise
        return _fail(message, 2)
    return status


def _fail(message: str, status: int) -> int:
    with suppress(OSError):
        print("exactformer:", printable(" ".join(message.splitlines())), file=sys.stderr)
    return status
