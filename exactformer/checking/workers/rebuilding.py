"""Building a claim again, in another process or on another day, and knowing that it is the same."""

import hashlib
import inspect
import re
import runpy
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Any

import numpy as np

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.budget import Budget, spending
from exactformer.checking.workers.constants import constants_read_by
from exactformer.checking.workers.held_data import data_held_by
from exactformer.checking.workers.revisions import code_digest
from exactformer.claims.conditions import Condition
from exactformer.claims.domains import Domain
from exactformer.claims.proof import Claim, Proof, Settings, instantiate
from exactformer.errors import InputError, brief
from exactformer.methods.enumeration.sweep import Sweep, Tally
from exactformer.opened import listening
from exactformer.sources import PACKAGE, PROOFS, digest_of, files_behind, is_users
from exactformer.sweeps.checkpoint import Identity, difference
from exactformer.sweeps.data_files import DataFiles
from exactformer.symbolic.digest import digest

CODE = "the script, or a module that it imports"
OBJECTS = "an object that the claim reads"
"""The first checkpoints lack it."""
PROBED_DIGITS = 100_000
is_rebuilding: ContextVar[bool] = ContextVar("rebuilding", default=False)


@dataclass(frozen=True)
class Origin:
    find: Callable[[], Claim]
    """It is pickled, so it holds names and absolute paths only."""
    scripts: tuple[Path, ...]
    """The files, or the folder, in which the claim is written."""


def origin_of(claim: Claim) -> Origin:
    """For a claim that was made in Python, and not named on a command line."""
    function = claim._function
    function = inspect.unwrap(function.func if isinstance(function, partial) else function)
    names = getattr(function, "__globals__", {})
    file, package = Path(names.get("__file__") or "").absolute(), names.get("__package__")
    if not file.is_file():
        raise InputError("jobs, scheduler and checkpoint need a claim that is written in a file")
    if claim not in _claims_among(names):  # Its file and its id would not tell it from another.
        raise InputError("jobs, scheduler and checkpoint need a claim from a file's top level")
    find = partial(_claim_in, names["__spec__"].name if package else file, claim.id)
    own = file if not package else file.parents[package.count(".") if is_users(file) else 0]
    main = getattr(sys.modules["__main__"], "__file__", "")
    return Origin(find, (own, Path(main).absolute()) if is_users(main) else (own,))


def _claim_in(place: str | Path, id: str) -> Claim:
    if isinstance(place, Path):
        sys.path.insert(0, str(place.parent))
        names = runpy.run_path(str(place), run_name="__proof__")
    else:
        names = vars(import_module(place))
    for claim in _claims_among(names):
        if claim.id == id:
            return claim
    raise InputError(f"{place} does not make it at its top level")


def _claims_among(names: Mapping[str, Any]) -> list[Claim]:
    proofs = (each.proof if isinstance(each, Claim) else each for each in names.values())
    return [claim for proof in proofs if isinstance(proof, Proof) for claim in proof]


def identity_of(sweep: Sweep) -> Identity:
    """What the same code could build differently: from a data file, a clock, or a set's order."""
    statement = sweep.instance.statement
    identity = {
        "the model's weights": digest(sweep.instance.models) or "",
        "the domain, or its order": digest_of_values(_diagonal(statement.domain)),
        "what the claim states": digest_of_values(_first_statements(sweep)),
    }
    if constants := constants_read_by(statement.input, statement.observe):
        identity["a constant that the claim reads"] = digest_of_values(constants)
    held = data_held_by([*statement.functions, *statement.domain.listed])
    return identity | {OBJECTS: digest_of_values(held), **sweep.identity}


def _diagonal(domain: Domain) -> Iterator[Any]:
    """Elements among which each digit takes each of its values, or many that are evenly spaced."""
    yield list(map(hex, domain.radices))
    count = min(max(domain.radices, default=1), 2 + PROBED_DIGITS // (8 + len(domain.radices)))
    for step in range(count):
        yield domain.element(tuple(step * radix // count for radix in domain.radices))


def _first_statements(sweep: Sweep) -> Iterator[Any]:
    indices = sorted({0, sweep.count // 3, sweep.count - 1})
    with suppress(Exception):  # The sweep will meet the error in its turn.
        for _, observation in sweep.observed(indices, lambda: None):
            yield None if isinstance(observation, Exception) else observation


def digest_of_values(values: Any) -> str:
    found = hashlib.sha256()
    for value in values:
        found.update(ascii(_spelled(value)).encode())
    return found.hexdigest()


def _spelled(value: Any) -> Any:
    if type(value) is int:
        return hex(value)
    if isinstance(value, Fraction):
        with suppress(ValueError):  # Python refuses to print very long integers.
            return repr(value)
        return _spelled(value.as_integer_ratio())
    if isinstance(value, Condition):
        return [value.relation, _spelled(value.operands)]
    if isinstance(value, Set):
        return ("set", sorted(map(ascii, map(_spelled, value))))
    if isinstance(value, Mapping | np.ndarray):
        return _spelled(list(value.items()) if isinstance(value, Mapping) else value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_spelled, value))
    return re.sub(r" at 0x\w+", "", brief(value, sys.maxsize))


@cache
def own_code() -> str:
    return digest_of(files_behind([PACKAGE, PROOFS]))


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a worker is sent of a sweep. Called with a shard, it gives the tally and the time."""

    token: str
    """Names this one run, so that a worker knows when it has the sweep at hand."""
    origin: Origin
    settings: Settings
    kind: type[Sweep]
    arithmetic: str
    budget: Budget
    count: int
    seed: int | None
    identity: Identity
    lists_files: bool
    """Whether a tally is to name the data files that the worker has read."""

    def __call__(self, shard: range) -> tuple[Tally, float]:
        with _one_at_a_time, spending(self.budget):
            files = _at_hand[self.token][1] if self.token in _at_hand else DataFiles()
            with listening(files.note) if self.lists_files else nullcontext():
                if self.token not in _at_hand:
                    _at_hand.clear()
                    _at_hand[self.token] = self._rebuilt(), files
                start = time.monotonic()
                tally = _at_hand[self.token][0].tally(shard, lambda: None)
            return replace(tally, files=files.digests), time.monotonic() - start

    def _rebuilt(self) -> Sweep:
        token = is_rebuilding.set(True)
        try:
            _forget_modules(set(filter(is_users, files_behind(self.origin.scripts))))
            claim = self.origin.find()
            instance = instantiate(claim, self.settings)
            sweep = self.kind(instance, arithmetic_named(self.arithmetic), self.count, self.seed)
            identity = sent_identity(code_digest(claim.id, self.origin.scripts), identity_of(sweep))
        except (Exception, SystemExit) as error:
            raise InputError(f"a worker could not build it again: {error}") from None
        finally:
            is_rebuilding.reset(token)
        if what := difference(self.identity, identity):
            raise InputError(f"a worker built it again, and the two differ in {what}")
        return sweep


_at_hand: dict[str, tuple[Sweep, DataFiles]] = {}
_one_at_a_time = threading.Lock()
"""A cluster's worker may have threads, and they share the sweep at hand."""


def sent_identity(code: str, sweep: Identity) -> Identity:
    return {"the version of exactformer": own_code(), CODE: code, **sweep}


def _forget_modules(files: Set[Path]) -> None:
    """A cluster's worker lives long, and may hold a module as it was before an edit."""
    names = {file.stem for file in files} | {file.parent.name for file in files}
    for name, module in list(sys.modules.items()):
        if name.rpartition(".")[2] in names and is_users(getattr(module, "__file__", None) or ""):
            del sys.modules[name]
    invalidate_caches()
