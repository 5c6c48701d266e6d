"""The command `train`. The work is imported only when it runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from exactformer.errors import InputError, unknown

if TYPE_CHECKING:
    from exactformer.training.experiment import Experiment

app = typer.Typer(rich_markup_mode=None)

TASKS = (
    "function-evaluation",
    "regression",
    "encoder-decoder",
    "sine",
    "product",
    "sparse",
    "low-rank",
    "prefix",
)

Task = Annotated[str, typer.Argument(metavar="TASK", help=f"One of {', '.join(TASKS)}.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Such as width=16, steps=2000 or seed=1."),
]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="FILE", help="The model file; by default TASK.json."),
]
Folder = Annotated[
    str | None,
    typer.Option(
        "--experiment",
        metavar="FOLDER",
        help="Train the task's whole grid, and write its table, plots and models to a new folder. "
        "Then --set takes lists too, such as width=4,8 or seed=0..4.",
    ),
]


@app.command()
def train(task: Task, assignments: Set = None, output: Output = None, folder: Folder = None) -> int:
    """Train small models with PyTorch, and check their weights exactly."""
    if task not in TASKS:
        raise unknown("task", task, TASKS)
    if output is not None and folder is not None:
        raise InputError("give -o FILE for one model, or --experiment FOLDER, but not both")

    from exactformer.cli.progress import working
    from exactformer.cli.targets import read_choices
    from exactformer.training import runs

    experiment = _experiment(task)
    given = read_choices(assignments or [], [*experiment.parameters, "seed"])
    grid, seeds = experiment.plan(given, whole=folder is not None)
    if folder is not None:
        runs.train_all(experiment, grid, seeds, Path(folder), working)
    elif len(grid) == len(seeds) == 1:
        path = Path(f"{task}.json" if output is None else output)
        runs.train_one(experiment, grid[0], seeds[0], path, working)
    else:
        raise InputError("one model takes one value for each --set; or give --experiment FOLDER")
    return 0


def _experiment(task: str) -> "Experiment":
    from exactformer.cli.targets import find
    from exactformer.training import (
        encoder_decoder,
        lookups,
        probes,
        product,
        regression,
        sine,
        sparse,
    )

    if task == "function-evaluation":
        (hand_built,), _ = find(task)
        return lookups.FunctionEvaluation(hand_built)
    others: dict[str, Experiment] = {
        "regression": regression.Regression(),
        "encoder-decoder": encoder_decoder.EncoderDecoder(),
        "sine": sine.Sine(),
        "sparse": sparse.Sparse(),
        "product": product.Product(),
        "low-rank": probes.LowRank(),
        "prefix": probes.Prefix(),
    }
    return others[task]
