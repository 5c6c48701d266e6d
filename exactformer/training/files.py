"""What training leaves on disk: a model with a script of its claims, and tables and plots."""

from collections.abc import Sequence
from pathlib import Path

from exactformer.errors import InputError, located
from exactformer.formats.files import read_bytes, write_atomically
from exactformer.formats.model_file.writer import save
from exactformer.report.plots import render
from exactformer.report.tables import Table, as_csv
from exactformer.report.text import assignments
from exactformer.training.experiment import Experiment, Trained

MARK = "# Written by exactformer train, which replaces this file while this line stands.\n"
SCRIPT = """from pathlib import Path

import exactformer as xf

proof = xf.Proof("trained", {title!r})


def trained():
    return xf.load(Path(__file__).with_name({file!r}))

"""


def script_beside(model: Path) -> Path:
    return model.with_name(f"{model.stem}_claims.py")


def require_writable(model: Path) -> None:
    """Training should not end on a mistyped path, or overwrite a script of the user's own."""
    try:
        if not model.parent.is_dir() or (model.exists() and not model.is_file()):
            raise InputError(f"{model}: cannot write it: it must be a file in an existing folder")
        taken = (script := script_beside(model)).exists()
    except OSError as error:
        raise InputError(f"{model}: cannot write it: {error.strerror}") from None
    with located(str(script)):
        if taken and not read_bytes(script).startswith(MARK.strip().encode()):
            raise InputError("train did not write it, so will not replace it; choose another name")


def make_folder(folder: Path) -> None:
    """Its results must all be of one run, so it starts without files."""
    try:
        if any(not each.is_dir() for each in folder.rglob("*")):
            raise InputError(f"{folder}: it is not empty; name a new folder")
        (folder / "models").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there: {error.strerror}") from None


def write_model(experiment: Experiment, trained: Trained, path: Path) -> None:
    title = "A model trained at " + assignments({**trained.settings, "seed": trained.seed})
    script = SCRIPT.format(title=title, file=path.name) + experiment.claims(trained)
    save(trained.model, path)
    write_atomically(script_beside(path), MARK + script)


def model_path(trained: Trained, varying: Sequence[str]) -> Path:
    name = "-".join(f"{each}{trained.row[each]}" for each in [*varying, "seed"])
    return Path("models", f"{name}.json")


def write_table(results: Sequence[Trained], varying: Sequence[str], path: Path) -> None:
    rows = [{**each.row, "model": model_path(each, varying).as_posix()} for each in results]
    cells = [["" if value is None else str(value) for value in row.values()] for row in rows]
    write_atomically(path, as_csv(Table(list(rows[0]), cells)))


def write_plots(experiment: Experiment, results: Sequence[Trained], folder: Path) -> list[Path]:
    drawings = {folder / f"{name}.svg": each for name, each in experiment.plots(results).items()}
    for path, drawing in drawings.items():
        write_atomically(path, render(drawing))
    return list(drawings)
