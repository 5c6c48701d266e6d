"""A proof script's contents: parameters, models, claims, and the broken twins of each claim."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

from exactformer.claims.instance import Instance
from exactformer.claims.parameters import Parameter, checked
from exactformer.claims.slips.memory import Memory, is_spent, used_up
from exactformer.claims.theorems import Theorem
from exactformer.errors import InputError, brief, located, unknown
from exactformer.model.builder.network import as_model
from exactformer.model.model import Model

Expectation = Literal["holds", "refuted"]
Settings = dict[str, int | Fraction]
Function = TypeVar("Function", bound=Callable[..., Any])
_created: ContextVar[list["Proof"] | None] = ContextVar("proofs", default=None)


@dataclass(frozen=True)
class Twin:
    changes: Mapping[str, Any]
    parameters: Settings


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Claim:
    """A statement for each setting of the parameters. `Proof.claim` makes one."""

    proof: "Proof"
    name: str
    title: str
    note: str
    formula: Any
    _function: Callable[..., Any]
    _models: tuple[Callable[..., Any], ...]
    _expect: Expectation | Callable[..., Expectation]
    _repaired_by: str | None
    _defaults: Mapping[str, Any]
    _sample: int | None
    _bits: Any
    _every: Sequence[str] = ()
    _twins: list[Twin] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.proof.name}/{self.name}"

    def broken_by(self, *, at: Mapping[str, Any] | None = None, **changes: Any) -> None:
        """Declare a twin that this claim must refute: the same, but with these keyword arguments
        to its model or to its own function. It runs at the default parameters, or `at` others."""
        accepted = self._arguments() - self.proof.parameters.keys() - {"model"}
        with located(f"a twin of {self.id}"):
            if not changes:
                raise InputError("it must change at least one argument")
            for name in changes.keys() - accepted:
                raise unknown("argument", name, sorted(accepted))
            self._twins.append(Twin(changes, settings_of(self, at or {})))

    @property
    def _functions(self) -> list[Callable[..., Any]]:
        return [self._function, *self._models]

    def _arguments(self) -> set[str]:
        functions = [*self._functions, *filter(callable, [self._expect])]
        names = {name for function in functions for name in inspect.signature(function).parameters}
        return names.difference(self._every)

    def __repr__(self) -> str:
        return f"<Claim {self.id}>"


class Proof:
    """A named set of claims that share parameters. `proof["name"]` is one of its claims."""

    def __init__(self, name: str, title: str = "", /, **parameters: Parameter) -> None:
        self.name, self.title, self.parameters = _identifier(name), title, parameters
        self._claims: dict[str, Claim] = {}
        self._models: dict[str, Callable[..., Any]] = {}
        self._unused: dict[object, str] = {}
        """Decorators that were never applied, such as a bare `@proof.claim` leaves behind."""
        self._iterators: list[Iterator[Any]] = []
        """Those that an earlier build of one of its claims could read."""
        for each, parameter in parameters.items():
            if not isinstance(parameter, Parameter) or each == "model":
                raise InputError(f"{each} must be an xf.Integer or xf.Rational, not named model")
            checked(each, parameter, parameter.default)
        if (created := _created.get()) is not None:
            created.append(self)

    def model(self, function: Function) -> Function:
        """Offer a function from parameters to a Network for export. The first is the default."""
        self._models[function.__name__.replace("_", "-")] = function
        return function

    def claim(
        self,
        *models: Callable[..., Any],
        name: str | None = None,
        title: str | None = None,
        formula: Any = None,
        expect: Expectation | Callable[..., Expectation] = "holds",
        repaired_by: str | None = None,
        defaults: Mapping[str, Any] | None = None,
        sample: int | None = None,
        bits: Any = None,
        every: Sequence[str] = (),
    ) -> Callable[[Callable[..., Any]], Claim]:
        """Register a function from parameters to a statement about `models`, or about formulas.

        Functions get the parameters that they name; the claim's may also ask for the built `model`.
        Its docstring's first paragraph is the title, and the rest is a note. `formula` is SymPy, to
        be shown. `expect` sets only the exit status. `sample` checks that many inputs, not all.
        `bits` is a SymPy formula for the bits that should suffice, for `precision` to show.
        `every` names arguments of a theorem's model that are its symbols, and so are not fixed.
        """
        if not all(map(callable, models)):
            raise InputError("claim() takes functions that build a model, not what they return")

        for build in models:
            for pinned in getattr(build, "keywords", {}).keys() & self.parameters.keys():
                raise InputError(
                    f"partial pins the proof's parameter {pinned}; use defaults= instead"
                )

        def register(function: Callable[..., Any]) -> Claim:
            self._unused.pop(register, None)
            first, _, rest = (inspect.getdoc(function) or "").partition("\n\n")
            claim = Claim(
                proof=self,
                name=_identifier(name or function.__name__.replace("_", "-")),
                title=title or " ".join(first.split()),
                note=" ".join(rest.split()),
                formula=formula,
                _function=function,
                _models=models,
                _expect=expect,
                _repaired_by=repaired_by,
                _defaults=defaults or {},
                _sample=sample,
                _bits=bits,
                _every=every.split() if isinstance(every, str) else tuple(every),
            )
            if self._claims.setdefault(claim.name, claim) is not claim:
                raise InputError(f"there are two claims named {claim.id}")
            return claim

        self._unused[register] = getattr(models[0], "__name__", "a claim") if models else "a claim"
        return register

    def __getitem__(self, name: str) -> Claim:
        if name not in self._claims:
            raise unknown(f"claim of {self.name}", name, self._claims)
        return self._claims[name]

    def __iter__(self) -> Iterator[Claim]:
        for name in self._unused.values():  # Or the claim would go unchecked, without a word.
            raise InputError(
                f"{self.name}: {name} is not registered; write @proof.claim(…) with brackets"
            )
        return iter(self._claims.values())

    def __repr__(self) -> str:
        return f"<Proof {self.name} with {len(self._claims)} claims>"


@contextmanager
def recording_proofs() -> Iterator[list[Proof]]:
    """Every proof that is made inside, whether or not a variable still holds it afterwards."""
    created: list[Proof] = []
    token = _created.set(created)
    try:
        yield created
    finally:
        _created.reset(token)


def is_written_in(claim: Claim, file: Path) -> bool:
    code = getattr(claim._function, "__code__", None)
    return code is not None and Path(code.co_filename).resolve() == file.resolve()


def settings_of(claim: Claim, given: Mapping[str, Any]) -> Settings:
    """The checked value of each parameter on which the claim depends."""
    used = claim._arguments()
    settings = _settings(claim.proof, {**claim._defaults, **given})
    return {name: value for name, value in settings.items() if name in used}


def instantiate(claim: Claim, arguments: Mapping[str, Any]) -> Instance:
    for name, iterator in Memory(claim._functions).iterators:
        if any(iterator is each for each in claim.proof._iterators) and is_spent(iterator):
            raise used_up(name, iterator)
        claim.proof._iterators.append(iterator)
    builders = [partial(_built, build, arguments) for build in claim._models]
    if builders and "model" in inspect.signature(claim._function).parameters:
        models = tuple(build() for build in builders)
        statement = _call(claim._function, {**arguments, "model": models[0]})
    else:
        models, statement = (), _call(claim._function, arguments)
    if isinstance(statement, Theorem):  # Its weights may hold symbols, which have no meaning yet.
        if statement.has_unknown_rows:
            _require_shared_symbols(claim, statement)
        return Instance((), replace(statement, builders=builders, every=claim._every))
    if claim._every:
        raise InputError("every is for a theorem, and this claim states none")
    return Instance(models or tuple(build() for build in builders), statement)


def _require_shared_symbols(claim: Claim, theorem: Theorem) -> None:
    """Or the theorem would be about every n, and its network about one."""
    taken = {name for build in claim._models for name in inspect.signature(build).parameters}
    for name in set(claim._every) - taken:
        raise InputError(f"every names {name}, which is no argument of the model")
    for name in taken - set(claim._every):
        if name.replace("delta", "δ") in theorem.variables:
            raise InputError(f'the model and the theorem both have {name}; add every="{name}"')


def _built(build: Callable[..., Any], arguments: Mapping[str, Any], /, **symbols: Any) -> Model:
    return as_model(_call(build, {**arguments, **symbols}))


def expectation(claim: Claim, settings: Settings) -> Expectation:
    expected = _call(claim._expect, settings) if callable(claim._expect) else claim._expect
    if expected not in ("holds", "refuted"):
        raise unknown("expectation", expected, ("holds", "refuted"))
    return cast(Expectation, expected)


def repair_of(claim: Claim) -> str | None:
    return claim._repaired_by and claim.proof[claim._repaired_by].id


def model_of(proof: Proof, name: str | None, given: Mapping[str, Any]) -> Model:
    """The model of that name, or of the claim of that name. By default, the proof's first."""
    claims = {claim.name: claim for claim in proof if claim._models}
    builders = proof._models | {each: claim._models[0] for each, claim in claims.items()}
    name = name or next(iter(builders), "")
    if name not in builders:
        raise unknown(f"model or claim of {proof.name}", name, builders)
    defaults = claims[name]._defaults if name in claims else {}
    build, settings = builders[name], _settings(proof, {**defaults, **given})
    return as_model(_call(build, settings))


def _settings(proof: Proof, given: Mapping[str, Any]) -> Settings:
    for name in given.keys() - proof.parameters.keys():
        raise unknown(f"parameter of {proof.name}", name, proof.parameters)
    declared = proof.parameters.items()
    return {name: checked(name, each, given.get(name, each.default)) for name, each in declared}


def _call(function: Callable[..., Any], offered: Mapping[str, Any]) -> Any:
    wanted = inspect.signature(function).parameters
    for name, parameter in wanted.items():
        if name not in offered and parameter.default is parameter.empty:
            raise unknown("parameter", name, offered)
    return function(**{name: offered[name] for name in wanted if name in offered})


def _identifier(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(
            f"a name is made of letters, digits, '-', '_' and '.', unlike {brief(name)}"
        )
    return name
