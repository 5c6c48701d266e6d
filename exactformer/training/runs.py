"""Training one model or a whole experiment, and saying what came of it."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeAlias

from exactformer.errors import located
from exactformer.report.terminal import Terminal
from exactformer.report.text import assignments, count
from exactformer.training import files
from exactformer.training.experiment import Experiment, Settings, Trained
from exactformer.training.plots import grouped, varying
from exactformer.verdicts.plan import Progress

Bar: TypeAlias = Callable[[str], AbstractContextManager[Progress]]


def train_one(experiment: Experiment, settings: Settings, seed: int, path: Path, bar: Bar) -> None:
    files.require_writable(path)
    (trained,) = _trained(experiment, settings, [seed], bar, "")
    files.write_model(experiment, trained, path)
    terminal, script = Terminal(), files.script_beside(path)
    terminal.paragraphs([("Trained", assignments({**settings, "seed": seed}))])
    indent = 4 + max(map(len, trained.measures))
    measured = [(name, value) for name, value in trained.measures.items() if value is not None]
    terminal.line()
    for name, value in measured:
        terminal.line((f"  {name.replace('_', ' ')}".ljust(indent), "dim"), _cell(value))
    terminal.line()
    terminal.paragraphs([("Method", experiment.note)])
    terminal.line()
    terminal.line(f"Wrote {path}, and its claims in {script}. Next:")
    checks = [[x, _word(script), *experiment.options(trained, x)] for x in ("check", "precision")]
    for command in (*checks, ["run", _word(path), "INPUT"]):
        terminal.line("  " + shlex.join(["exactformer", *command]))


def train_all(
    experiment: Experiment, grid: Sequence[Settings], seeds: Sequence[int], folder: Path, bar: Bar
) -> None:
    files.make_folder(folder)
    names, table = varying(grid, list(experiment.parameters)), folder / "results.csv"
    results: list[Trained] = []
    for number, settings in enumerate(grid, 1):
        for trained in _trained(experiment, settings, seeds, bar, f"{number} of {len(grid)}: "):
            files.write_model(experiment, trained, folder / files.model_path(trained, names))
            results.append(trained)
        files.write_table(results, names, table)  # An interrupted run keeps what it has.
    drawn = files.write_plots(experiment, results, folder)
    terminal = Terminal()
    terminal.table(
        [name.replace("_", " ") for name in (*names, *experiment.summary)],
        (
            [*map(str, key), *(_cells([row[x] for row in rows]) for x in experiment.summary)]
            for key, rows in grouped([each.row for each in results], names).items()
        ),
    )
    terminal.line()
    fixed = {name: value for name, value in grid[0].items() if name not in names}
    order = f"{', '.join(map(str, seeds))}; a cell lists them in this order, unless they agree"
    facts = [("Fixed", assignments(fixed)), ("Seeds", order), ("Method", experiment.note)]
    terminal.paragraphs([*experiment.conclusions(results), *facts])
    terminal.line()
    models = f"{count(len(results), 'model')} with claims in {folder / 'models'}"
    terminal.line(f"Wrote {', '.join(map(str, [table, *drawn]))}, and {models}.")


def _trained(
    experiment: Experiment, settings: Settings, seeds: Sequence[int], bar: Bar, place: str
) -> Iterator[Trained]:
    with bar(f"{place}training") as advance:
        ensemble = experiment.train(settings, seeds, advance)
    for member, seed in enumerate(seeds):
        with located(f"training at {assignments({**settings, 'seed': seed})} diverged"):
            model = experiment.export(settings, ensemble, member)
        with bar(f"{place}measuring seed {seed}") as advance:
            measures = experiment.measure(settings, model, advance)
        yield Trained(settings, seed, model, measures)


def _word(path: Path) -> str:
    """The path, written so that a command does not take it for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)


def _cells(values: Sequence[Any]) -> str:
    return " / ".join(map(_cell, values if len(set(values)) > 1 else values[:1]))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        digits = 3
        while value != 1 and f"{value:.{digits}g}" == "1":  # An accuracy of 1 means no errors.
            digits += 1
        return f"{value:.{digits}g}"
    return "–" if value is None else f"{value:,}" if isinstance(value, int) else str(value)
