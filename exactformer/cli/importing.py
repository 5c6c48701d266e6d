"""The command `import`. The work is imported only when it runs."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exactformer.cli.options import Output
from exactformer.cli.overwriting import apart_from_inputs
from exactformer.errors import InputError, brief, located, unknown

if TYPE_CHECKING:
    from exactformer.model.model import Model

app = typer.Typer(help="Write another tool's model as a model file.", rich_markup_mode=None)

Weights = Annotated[str, typer.Argument(metavar="WEIGHTS.npz", help="Tracr's parameters.")]
Description = Annotated[
    str, typer.Argument(metavar="DESCRIPTION.json", help="Sizes, vocabulary and output columns.")
]
StateDict = Annotated[str, typer.Argument(metavar="FILE", help="A state dict, as safetensors.")]
Heads = Annotated[int | None, typer.Option(metavar="N", help="The number of heads in a layer.")]
NormOrder = Annotated[str | None, typer.Option(metavar="NAME", help="pre (norm_first) or post.")]
Activation = Annotated[
    str | None, typer.Option(metavar="NAME", help="relu, gelu, gelu-tanh or tanh.")
]
Epsilon = Annotated[str | None, typer.Option(metavar="X", help="Of every norm, such as 1e-5.")]
LayerNorms = Annotated[
    str | None, typer.Option(metavar="NAME", help="layer or rms, if the layers' norms are unusual.")
]
FinalNorm = Annotated[
    str | None, typer.Option(metavar="NAME", help="layer or rms, if the tensors do not show it.")
]
Mask = Annotated[
    str, typer.Option(metavar="NAME", help="full, causal, strictly-causal, or a file.")
]
Source = Annotated[
    str, typer.Argument(metavar="FILE.py:FUNCTION", help="A function that returns the module.")
]
Vocabulary = Annotated[int, typer.Option(metavar="V", help="Tokens are the integers below V.")]
MaxLength = Annotated[int, typer.Option(metavar="L", help="The most tokens in an input.")]


@app.command()
def tracr(weights: Weights, description: Description, output: Output) -> int:
    """A model that Tracr compiled."""
    from exactformer.formats.tracr.saved import load_tracr

    with apart_from_inputs(output):
        model = load_tracr(weights, description)
    return _write(model, output)


@app.command()
def safetensors(
    file: StateDict,
    output: Output,
    heads: Heads = None,
    norm_order: NormOrder = None,
    activation: Activation = None,
    epsilon: Epsilon = None,
    norm: LayerNorms = None,
    final_norm: FinalNorm = None,
    mask: Mask = "full",
) -> int:
    """PyTorch's MultiheadAttention, TransformerEncoderLayer or TransformerEncoder."""
    from exactformer.formats.inputs.masks import load_pattern
    from exactformer.formats.state_dict import Architecture, load_state_dict
    from exactformer.model.patterns import as_pattern
    from exactformer.reals.real import Real

    with located("--epsilon"):
        exact_epsilon = None if epsilon is None else Real(epsilon)
    with apart_from_inputs(output), located("--mask"):
        pattern = load_pattern(mask) if Path(mask).suffix else as_pattern(mask)
    architecture = Architecture(
        heads=heads,
        pattern=pattern,
        norm_order=norm_order,
        activation=activation,
        epsilon=exact_epsilon,
        norm=norm,
        final_norm=final_norm,
    )
    with apart_from_inputs(output):
        model = load_state_dict(file, architecture)
    names = [layer.name for layer in model.layers]
    final = "a final norm" if "norm" in names else "no final norm"
    return _write(model, output, f", with the mask {mask} and {final}")


@app.command()
def torch(source: Source, output: Output, vocabulary: Vocabulary, max_length: MaxLength) -> int:
    """Any PyTorch module that takes a (1, n) tensor of tokens and gives logits."""
    from exactformer.formats.model_file.writer import save
    from exactformer.formats.torch.live import import_torch
    from exactformer.report.findings import computed
    from exactformer.report.terminal import Terminal
    from exactformer.report.text import count

    import_torch()
    from exactformer.formats.torch.graph.importer import import_graph

    with apart_from_inputs(output), redirect_stdout(sys.stderr):
        module = _built_by(source)
        with located(source):
            model = import_graph(module, vocabulary, max_length)
    save(model, output)
    assert model.graph is not None
    programs, terminal = model.graph.programs, Terminal()
    numbers = sum(x.values.size for x in programs.tensors if not x.is_integer)
    terminal.line(
        f"Wrote {output}: {count(numbers, 'number')}, for {count(vocabulary, 'token')} and "
        f"{count(len(programs.by_length), 'length')} up to {max_length}."
    )
    terminal.paragraphs([("Checked", "it agrees with the module on seeded inputs")])
    if model.graph.computed:
        terminal.paragraphs([("Floats", computed(model.graph.computed))])
    return 0


def _write(model: "Model", output: str, details: str = "") -> int:
    from exactformer.formats.model_file.writer import save
    from exactformer.report.terminal import Terminal
    from exactformer.report.text import count

    save(model, output)
    size = f"{count(model.depth, 'layer')} of width {model.width}"
    Terminal().line(f"Wrote {output}: {size}{details}.")
    return 0


def _built_by(source: str) -> object:
    from exactformer.claims.statements import require_callable
    from exactformer.cli.targets import run_script

    file, _, name = source.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"{brief(source)}: write FILE.py:FUNCTION")
    functions = {k: x for k, x in run_script(Path(file), "__model__").items() if callable(x)}
    if name not in functions:
        raise InputError(f"{file}: {unknown('function', name, functions)}")
    with located(file):
        require_callable(name, functions[name], [], [])
    return functions[name]()
