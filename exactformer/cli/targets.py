"""From the words on a command line to claims and their parameters."""

import pkgutil
import re
import runpy
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from exactformer import proofs
from exactformer.checking.workers.rebuilding import Origin
from exactformer.claims.proof import (
    Claim,
    Proof,
    Settings,
    is_written_in,
    recording_proofs,
    settings_of,
)
from exactformer.errors import InputError, brief, located, unknown
from exactformer.formats.files import read_bytes

MAX_COMBINATIONS = 100_000
_SCRIPT = re.compile(r"(.*\.py)(?:/([^/]+))?", re.DOTALL)
Choices = Mapping[str, Sequence[str]]
"""The values that --set gives to each parameter."""


def bundled_names() -> list[str]:
    return sorted(each.name.replace("_", "-") for each in pkgutil.iter_modules(proofs.__path__))


def find(target: str) -> tuple[list[Proof], str | None]:
    """The proofs that PROOF[/NAME] or SCRIPT.py[/NAME] refers to, and the name if there is one."""
    if script := _SCRIPT.fullmatch(target):
        return _script(Path(script[1])), script[2]
    if target.endswith(".json"):
        raise InputError(
            f"{target}: a model file has no claims; check it --against FILE.py:FUNCTION "
            "or --accepts REGEX"
        )
    name, _, part = target.partition("/")
    if name not in bundled_names():
        for script_name in (target, name):
            if Path(f"{script_name}.py").is_file():
                raise InputError(f"unknown proof {brief(name)}; did you mean {script_name}.py?")
        raise InputError(f"{unknown('proof', name, bundled_names())}, or give a script's path")
    return [import_module(f"{proofs.__name__}.{name.replace('-', '_')}").proof], part or None


def whole_proofs(targets: Sequence[str]) -> list[Proof]:
    """The bundled proofs that are asked for as a whole."""
    names = bundled_names()
    return [find(name)[0][0] for name in names if not targets or name in targets]


def run_script(path: Path, name: str) -> dict[str, Any]:
    """Run a user's file as the module `name`. What it prints is no part of the results."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file")
    if b"\0" in read_bytes(path):  # Python's own error for UTF-16 names no file.
        raise InputError(f"{path}: it is not UTF-8 text; save it as UTF-8")
    sys.path.insert(0, str(path.resolve().parent))  # As Python does for the scripts that it runs.
    with redirect_stdout(sys.stderr):
        return runpy.run_path(str(path), run_name=name)


def _script(path: Path) -> list[Proof]:
    with recording_proofs() as created:
        names = run_script(path, "__proof__")
    named = [each for each in names.values() if isinstance(each, Proof)]
    # A proof whose variable was used again for another still has claims to be checked.
    written = [each for each in created if any(is_written_in(claim, path) for claim in each)]
    found = list(dict.fromkeys([*written, *named]))
    if not found:
        raise InputError(f"{path}: it has no xf.Proof at its top level")
    return found


def claims_of(targets: Sequence[str]) -> list[Claim]:
    return list(origins_of(targets))


def origins_of(
    targets: Sequence[str], wanted: Callable[[Claim], bool] = lambda claim: True
) -> dict[Claim, Origin]:
    """The claims that are named, and of the proofs that are named those that are `wanted`."""
    origins: dict[Claim, Origin] = {}
    for target in targets or bundled_names():
        found, name = find(target)
        every = [claim for proof in found for claim in proof]
        chosen = [claim for claim in every if (claim.name == name if name else wanted(claim))]
        if not chosen:
            known = [claim.name for claim in every]
            raise (
                unknown("claim", name, known)
                if name
                else InputError(f"{target}: it has no claims for this command")
            )
        origins |= {claim: _origin(target, every.index(claim)) for claim in chosen}
    return origins


def _origin(target: str, place: int) -> Origin:
    if script := _SCRIPT.fullmatch(target):
        path = Path(script[1]).absolute()
        return Origin(partial(_claim_at, str(path), place), (path,))
    folder = Path(proofs.__path__[0], target.partition("/")[0].replace("-", "_"))
    return Origin(partial(_claim_at, target, place), (folder,))


def _claim_at(target: str, place: int) -> Claim:
    return [claim for proof in find(target)[0] for claim in proof][place]


def choices_of(assignments: Sequence[str], found: Sequence[Proof]) -> Choices:
    return read_choices(assignments, {name: None for proof in found for name in proof.parameters})


def read_choices(assignments: Sequence[str], known: Collection[str]) -> Choices:
    """Read each NAME=VALUES, where VALUES is a comma-separated list of numbers and ranges A..B."""
    choices: dict[str, list[str]] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        with located(f"--set {brief(assignment)}"):
            if not equals or not text:
                raise InputError("write NAME=VALUE, as in n=4, n=2..6 or delta=1/2,1/3")
            if name not in known:
                raise unknown("parameter", name, known)
            if name in choices:
                raise InputError(f"{name} is set twice; list its values with commas")
            choices[name] = [value for item in text.split(",") for value in _expand(item.strip())]
    if prod(map(len, choices.values())) > MAX_COMBINATIONS:
        raise InputError(f"--set gives more than {MAX_COMBINATIONS:,} combinations")
    return choices


def _expand(item: str) -> Iterator[str]:
    if ".." not in item:
        yield item
        return
    ends = re.fullmatch(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})", item)
    if not ends or not 0 <= int(ends[2]) - int(ends[1]) < MAX_COMBINATIONS:
        raise InputError(f"a range is A..B, for integers with A ≤ B < A + {MAX_COMBINATIONS:,}")
    yield from map(str, range(int(ends[1]), int(ends[2]) + 1))


def grids(claims: Sequence[Claim], assignments: Sequence[str]) -> dict[Claim, list[Settings]]:
    choices = choices_of(assignments, [claim.proof for claim in claims])
    return {claim: _grid(claim, choices) for claim in claims}


def _grid(claim: Claim, choices: Choices) -> list[Settings]:
    """Each different setting of the parameters on which the claim depends."""
    mine = {name: values for name, values in choices.items() if name in claim.proof.parameters}
    with located(claim.proof.name):
        combinations = (dict(zip(mine, values, strict=True)) for values in product(*mine.values()))
        every = [settings_of(claim, given) for given in combinations]
    return list({tuple(settings.items()): settings for settings in every}.values())
