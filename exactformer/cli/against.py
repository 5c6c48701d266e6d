"""From `MODEL --against FILE.py:FUNCTION --lengths A..B` to a claim, and its lengths."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

from exactformer.checking.against import Against
from exactformer.checking.workers.rebuilding import Origin
from exactformer.claims.proof import Claim, Settings
from exactformer.cli.targets import run_script
from exactformer.errors import InputError, brief, located, unknown
from exactformer.formats.model_file.reader import load
from exactformer.reals.real import Real

MAX_LENGTH = 100_000


@dataclass(frozen=True)
class Request:
    """The options that make a claim of a model file, as they were typed."""

    reference: str | None = None
    lengths: str | None = None
    tolerance: str | None = None
    accepts: str | None = None

    def __post_init__(self) -> None:
        if self.reference is not None and self.accepts is not None:
            raise InputError("give --against or --accepts, and not both")
        if self.reference is None and (self.lengths, self.tolerance) != (None, None):
            raise InputError("--lengths and --tolerance go with --against FILE.py:FUNCTION")


def prepare(
    request: Request,
    names: Sequence[str],
    assignments: Sequence[str],
    options: Mapping[str, Any],
) -> tuple[Against, dict[Claim, Origin], dict[Claim, list[Settings]]]:
    if len(names) != 1 or assignments or request.reference is None or request.lengths is None:
        raise InputError("--against takes one model file and --lengths A..B, and no --set")
    with located(f"--lengths {brief(request.lengths)}"):
        lengths = _lengths(request.lengths)
    against = load_against(names[0], request.reference, request.tolerance)
    with redirect_stdout(sys.stderr), located(names[0]):
        sample, seed, budget = (options[key] for key in ("sample", "seed", "budget"))
        against.require_checkable(lengths, sample=sample, seed=seed, max_inputs=budget.inputs)
    model, script = (Path(x).absolute() for x in (names[0], request.reference.rpartition(":")[0]))
    find = partial(_claim, str(model), f"{script}:{against.function_name}", request.tolerance)
    grid: list[Settings] = [{"length": length} for length in lengths]
    return against, {against.claim: Origin(find, (script,))}, {against.claim: grid}


def _claim(model_file: str, reference: str, tolerance: str | None) -> Claim:
    return load_against(model_file, reference, tolerance).claim


def load_against(model_file: str, reference: str, tolerance: str | None) -> Against:
    with located("--tolerance"):
        bound = None if tolerance is None else Real(tolerance)
        if bound is not None and bound < 0:
            raise InputError("it must not be negative")
    model = load(model_file)
    name, function = _function(reference)
    with located(model_file):
        return Against(
            model=model,
            model_name=name_of(model_file),
            function=function,
            function_name=name,
            tolerance=bound,
        )


def name_of(model_file: str) -> str:
    """Of the proof that holds its claim."""
    return re.sub(r"^\W|[^\w.-]", "_", Path(model_file).stem)


def _lengths(text: str) -> list[int]:
    lengths: set[int] = set()
    for item in text.split(","):
        ends = re.fullmatch(r" *([0-9]{1,9})(?: *\.\. *([0-9]{1,9}))? *", item)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= MAX_LENGTH:
            raise InputError(f"write A..B, or a list such as 2,4,8, from 1 to {MAX_LENGTH:,}")
        lengths.update(range(first, last + 1))
    return sorted(lengths)


def _function(reference: str) -> tuple[str, Callable[..., Any]]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f"--against {brief(reference)}: write FILE.py:FUNCTION")
    names = run_script(Path(file), "__reference__")
    functions = {each: value for each, value in names.items() if callable(value)}
    if name not in functions:
        raise InputError(f"{file}: {unknown('function', name, functions)}")
    try:
        signature(functions[name]).bind([])
    except TypeError:
        raise InputError(f"{file}: {name} must take one argument, the list of tokens") from None
    except ValueError:  # Some built-in functions have no signature.
        pass
    return name, functions[name]
