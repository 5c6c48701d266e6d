"""What a claim can say. A statement is a domain and a property; it cannot give itself a verdict."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NoReturn

from exactformer.claims import domains
from exactformer.claims.conditions import Condition, as_operand, eq
from exactformer.claims.domains import Domain
from exactformer.engine.batches import Runs
from exactformer.engine.run import Run
from exactformer.errors import InputError, brief
from exactformer.model.model import Token, as_token


@dataclass(frozen=True)
class Statement:
    domain: Domain
    """Its elements are dicts: a value for each variable."""
    input: Callable[..., Any] | None
    observe: Callable[..., Any]
    """Takes a run of each model, and the variables by name."""
    values: Mapping[str, Any]
    role: ClassVar[str] = "holds"
    """The user's name for `observe`: "holds" gives conditions, and "of" gives values."""
    reads_only_the_answer: ClassVar[bool] = False
    has_cases: ClassVar[bool] = True
    """Whether `observe` states it case by case."""
    passes: ClassVar[Callable[..., Any]] = Runs
    """Takes a model and a batch, and gives what `observe` reads of each input."""

    @property
    def functions(self) -> list[Any]:
        """Those that are called more than once."""
        return [self.input, self.observe]


class ForAll(Statement):
    """`observe` gives conditions, and all of them hold."""


class WithMargins(ForAll):
    """Its conditions on outputs are `Measured`, and the smallest margin is reported."""


class Distinct(Statement):
    """`observe` gives values, and over the whole domain none is given twice."""

    role = "of"


def forall(
    *,
    holds: Callable[..., Any],
    input: Callable[..., Any] | None = None,
    values: Mapping[str, Any] | None = None,
    **variables: Any,
) -> Statement:
    """For all values of the `variables`, the conditions `holds(run, **variables)` are true.

    `input(**variables)` is what the model is run on. A claim about formulas alone has no model, no
    `input` and no `run`. `values` are named numbers, or lists of them, for the report.
    """
    return ForAll(domains.cases(variables), input, holds, _reported(values))


def distinct(
    *,
    of: Callable[..., Any],
    input: Callable[..., Any] | None = None,
    values: Mapping[str, Any] | None = None,
    **variables: Any,
) -> Statement:
    """`of(run, **variables)` is a list of values. Within and across these lists, all differ."""
    return Distinct(domains.cases(variables), input, of, _reported(values))


def require_callable(
    role: str, function: Any, positional: Sequence[str], variables: Sequence[str]
) -> None:
    try:
        inspect.signature(function).bind(*positional, **dict.fromkeys(variables))
    except TypeError:
        arguments = ", ".join([*positional, *variables])
        raise InputError(f"{role} must be a function that takes ({arguments})") from None


def _reported(values: Mapping[str, Any] | None) -> dict[str, Any]:
    if not isinstance(values, Mapping | None):
        raise InputError("values is a dict of numbers to report; a variable needs another name")
    return {str(name): as_operand(value) for name, value in (values or {}).items()}


class Placeholder:
    """Stands for every key or value at once, so it refuses to be looked at."""

    def _refuse(self, *_: object) -> NoReturn:
        raise InputError("entry and ask may only place their arguments in tokens; else use forall")

    __bool__ = __eq__ = __hash__ = __index__ = __str__ = __repr__ = __format__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __lt__ = _refuse


KEY, VALUE = Placeholder(), Placeholder()


def fill(template: Any, key: Token, value: Token) -> Token:
    if isinstance(template, tuple | list):
        return tuple(fill(part, key, value) for part in template)
    return key if template is KEY else value if template is VALUE else as_token(template)


def mentions(template: Any, placeholder: Placeholder) -> bool:
    if isinstance(template, tuple | list):
        return any(mentions(part, placeholder) for part in template)
    return template is placeholder


@dataclass(frozen=True)
class Table:
    """How a function is written as tokens. `entry` and `ask` hold KEY and VALUE."""

    keys: Sequence[Token]
    values: Sequence[Token]
    entry: Sequence[Any]
    ask: Any
    shuffled: bool

    def tokens(self, f: Mapping[Token, Token], t: Token, order: Any = None) -> list[Token]:
        entries = [fill(token, k, f[k]) for k in order or self.keys for token in self.entry]
        return [*entries, fill(self.ask, t, t)]


@dataclass(frozen=True)
class Lookup(ForAll):
    table: Table
    reads_only_the_answer = True


def lookup(
    *,
    keys: Sequence[Any],
    values: Sequence[Any],
    entry: Callable[[Any, Any], Sequence[Any]],
    ask: Callable[[Any], Any],
    shuffled: bool = False,
) -> Statement:
    """For every function f from `keys` to `values` and every key t, the model answers f(t).

    The input is the tokens `entry(k, f(k))` for each key k, in every order if `shuffled`, and then
    the token `ask(t)`. As the shape is known, a reduction can settle sizes far past enumeration.
    """
    entry_tokens, ask_token = entry(KEY, VALUE), ask(KEY)
    if not isinstance(entry_tokens, list):
        raise InputError("entry must give a list of tokens, even if it holds only one")
    table = Table(_tokens(keys), _tokens(values), tuple(entry_tokens), ask_token, shuffled)
    variables: dict[str, Any] = {"f": domains.functions(table.keys, table.values), "t": table.keys}
    if shuffled:
        variables = {"order": domains.permutations(table.keys), **variables}

    def answers(run: Run, f: Mapping[Token, Token], t: Token, order: Any = None) -> Condition:
        return eq(run.label, f[t], about="the answer is f(t)")

    return Lookup(domains.assignments(variables), table.tokens, answers, {}, table)


def _tokens(given: Sequence[Any]) -> tuple[Token, ...]:
    tokens = tuple(map(as_token, domains.as_items(given)))
    if len(set(tokens)) < len(tokens):
        raise InputError(f"{brief(given)} lists something twice")
    return tokens
