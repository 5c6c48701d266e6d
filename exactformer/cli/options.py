"""The arguments and options that commands take, with their help."""

from typing import Annotated, Any

import typer


def _argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(*name.split(), metavar=metavar, help=help)


Targets = Annotated[
    list[str] | None,
    _argument(
        "[TARGET]...",
        "PROOF, PROOF/CLAIM, SCRIPT.py or SCRIPT.py/CLAIM. By default, every bundled proof.",
    ),
]
Exported = Annotated[str, _argument("TARGET", "PROOF, PROOF/CLAIM or PROOF/MODEL; or a script.")]
ModelFile = Annotated[str, _argument("MODEL", "A model file.")]
InputFile = Annotated[str, _argument("INPUT", "Rows of numbers, or tokens. - is standard input.")]

Set = Annotated[
    list[str] | None, _option("--set", "NAME=VALUE", "Such as n=4, n=2..6 or delta=1/2,1/3.")
]
Arithmetic = Annotated[
    str,
    _option(
        "--arithmetic",
        "NAME",
        "exact, ball:BITS, float64, float32, float16, bfloat16 (or fp64, fp32, fp16, bf16), "
        "e4m3, e5m2, float:BITS, fixed:BITS, mpmath:BITS, numpy:float64 or numpy:float32.",
    ),
]
Against = Annotated[
    str | None,
    _option("--against", "FILE.py:FUNCTION", "Compare TARGET, a model file, with this function."),
]
Accepts = Annotated[
    str | None,
    _option("--accepts", "REGEX", "TARGET, a model file, accepts these words, at every length."),
]
Lengths = Annotated[str | None, _option("--lengths", "A..B", "The lengths for --against.")]
Tolerance = Annotated[
    str | None, _option("--tolerance", "X", "For --against: an absolute bound on a number's error.")
]
Accumulator = Annotated[str | None, _option("--accumulator", "FORMAT", "A wider format for sums.")]
DivideLast = Annotated[bool, _option("--divide-last", None, "Divide softmax after the sum.")]
Inner = Annotated[
    str | None, _option("--inner", "FORMAT", "A wider format within norms, activations and heads.")
]
ScaleFirst = Annotated[bool, _option("--scale-first", None, "Scale the query before q·k.")]
Saturate = Annotated[bool, _option("--saturate", None, "An overflow gives the largest number.")]
RoundedAngles = Annotated[bool, _option("--rounded-angles", None, "Round rotary angles.")]

Json = Annotated[bool, _option("--json", None, "Print JSON, with every number in full.")]
Verbose = Annotated[bool, _option("--verbose -v", None, "Show everything in full.")]
Strict = Annotated[bool, _option("--strict", None, "Exit with status 1 if there is a warning.")]
NewScript = Annotated[str, _argument("FILE.py", "A file that does not exist yet.")]
Html = Annotated[str | None, _option("--html", "FILE", "Also write a self-contained page.")]
Csv = Annotated[str | None, _option("--csv", "FILE", "Also write a CSV table.")]
Latex = Annotated[str | None, _option("--latex", "FILE", "Also write a LaTeX table.")]
Plot = Annotated[
    str | None, _option("--plot", "FILE", "Also draw bits against size: svg, png, pdf.")
]
Certificates = Annotated[
    str | None, _option("--certificates", "FILE", "Also write proofs and counterexamples.")
]
CertificateFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A file that check --certificates wrote.")
]
Scripts = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SCRIPT.py]...",
        help="The scripts that its claims are from, or a model file with --against or --accepts.",
        show_default=False,
    ),
]
Output = Annotated[str, _option("--output -o", "FILE", "The file to write.")]
Mask = Annotated[str | None, _option("--mask", "FILE", "A pattern for every attention layer.")]
Trace = Annotated[bool, _option("--trace", None, "Show scores, choices, margins and ties.")]
Steps = Annotated[int | None, _option("--steps", "N", "Write N tokens after the input, greedily.")]
Stop = Annotated[str | None, _option("--stop", "TOKEN", "With --steps: end after this token.")]

Method = Annotated[
    str,
    _option(
        "--method",
        "NAME",
        "auto, enumeration, reduction, counts, bounds, search, automata or sums.",
    ),
]
Sample = Annotated[int | None, _option("--sample", "N", "Try N random inputs, not all.")]
Seed = Annotated[int, _option("--seed", "N", "The seed of a sample, a search and the cross-check.")]
CrossCheck = Annotated[int, _option("--cross-check", "N", "Run N inputs by the plain pass too.")]
Margin = Annotated[int, _option("--margin", "N", "How many widths past the least to check.")]

Jobs = Annotated[int, _option("--jobs", "N", "Share long sweeps among N processes.")]
Scheduler = Annotated[
    str | None, _option("--scheduler", "ADDRESS", "Share long sweeps over a Dask cluster.")
]
Checkpoint = Annotated[
    str | None, _option("--checkpoint", "FILE", "Save progress here, and resume from it.")
]
Timeout = Annotated[
    float | None, _option("--timeout", "SECONDS", "After this long, what is left is undecided.")
]

MaxWidth = Annotated[int, _option("--max-width", "N", "The largest width to try.")]
MaxBits = Annotated[
    int, _option("--max-bits", "N", "The precision at which a comparison gives up.")
]
MaxInputs = Annotated[
    int,
    _option("--max-inputs", "N", "The largest domain to enumerate, or the steps of an automaton."),
]
MaxLayers = Annotated[int, _option("--max-layers", "N", "The most layers of one family to run.")]
MaxBranches = Annotated[
    int, _option("--max-branches", "N", "The most branches of a proof, or cells of a box.")
]
