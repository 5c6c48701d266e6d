"""Claims about what a decoder writes.

Greedy decoding is right if each next token is right after the right earlier ones. So the model is
run on the *transcript*: the prompt, and then the expected tokens but the last.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from exactformer.claims import domains
from exactformer.claims.conditions import Condition, as_operand
from exactformer.claims.statements import ForAll, Statement, require_callable
from exactformer.engine.decoding import Decoding, Decodings
from exactformer.errors import InputError, brief
from exactformer.model.model import Token, as_token
from exactformer.values import copied, unpacked


@dataclass(frozen=True)
class Transducer:
    """A function of sequences that writes one token for each column, and then a few more."""

    start: Hashable
    step: Callable[..., Any]
    finish: Callable[[Any], Any] | None

    def __call__(self, /, **variables: Any) -> list[Token]:
        state, tokens = self.start, []
        for column in columns_of(variables):
            state, token = self.stepped(state, column)
            tokens += [] if token is None else [token]
        return tokens + self.finished(state)

    def stepped(self, state: Hashable, column: Mapping[str, Any]) -> tuple[Hashable, Token | None]:
        result = self.step(state, **column)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise InputError(f"step must give the next state and one token, not {brief(result)}")
        return _hashable(result[0]), None if result[1] is None else as_token(result[1])

    def finished(self, state: Hashable) -> list[Token]:
        return tokens_from("finish", self.finish(state)) if self.finish else []


def transducer(
    *, start: Hashable, step: Callable[..., Any], finish: Callable[[Any], Any] | None = None
) -> Transducer:
    """Expected tokens in a form that the checker can reason about, for `generates(writes=…)`.

    `step(state, **elements)` gets the k-th element of each variable, from the first to the last,
    and gives the next state and one token, or None for no token. `finish(state)` gives a list
    of further tokens.
    """
    if not callable(step):
        raise InputError(f"step must be a function, not {brief(step)}")
    if finish is not None:
        require_callable("finish", finish, ["state"], [])
    return Transducer(_hashable(start), step, finish)


def columns_of(variables: Mapping[str, Any]) -> list[dict[str, Any]]:
    try:
        columns = list(zip(*variables.values(), strict=True))
    except (TypeError, ValueError):
        raise InputError(
            f"a transducer's variables are sequences of one length, not {brief(dict(variables))}"
        ) from None
    return [dict(zip(variables, column, strict=True)) for column in columns]


def _hashable(state: Any) -> Hashable:
    try:
        hash(state)
    except TypeError:
        raise InputError(f"a transducer's state must be hashable, not {brief(state)}") from None
    return state  # type: ignore[no-any-return]


def tokens_from(role: str, given: Any) -> list[Token]:
    listed = unpacked(given)
    if not isinstance(listed, list | tuple | range):
        raise InputError(f"{role} must give a list of tokens, not {brief(given)}")
    return list(listed if set(map(type, listed)) <= {int, str} else map(as_token, listed))


@dataclass(frozen=True)
class Generates(ForAll):
    prompt: Callable[..., Any]
    writes: Callable[..., Any]
    passes = Decodings

    def prompt_of(self, case: Mapping[str, Any]) -> list[Token]:
        return _prompt(self.prompt, copied(dict(case)))

    def expected(self, case: Mapping[str, Any]) -> list[Token]:
        return tokens_from("writes", self.writes(**copied(dict(case))))


def generates(
    *, prompt: Callable[..., Any], writes: Callable[..., Any], **variables: Any
) -> Statement:
    """For all values of the `variables`, greedy decoding after `prompt(**variables)` begins with
    the tokens `writes(**variables)`."""
    require_callable("prompt", prompt, [], list(variables))
    require_callable("writes", writes, [], list(variables))
    expected = writes
    if isinstance(writes, Transducer):
        require_callable("step", writes.step, ["state"], list(variables))
        expected = writes.__call__  # As a bound method, it shows which functions it holds.
    domain = domains.cases(variables)
    transcript = partial(_transcript, prompt, expected, domain.frozen)
    return Generates(domain, transcript, partial(_conditions, expected), {}, prompt, writes)


def _prompt(prompt: Callable[..., Any], case: Mapping[str, Any]) -> list[Token]:
    if not (tokens := tokens_from("prompt", prompt(**case))):
        raise InputError("a prompt needs at least one token")
    return tokens


def _transcript(
    prompt: Callable[..., Any], writes: Callable[..., Any], frozen: bool, /, **case: Any
) -> list[Token]:
    given = _prompt(prompt, case if frozen else copied(case))
    return given + tokens_from("writes", writes(**case))[:-1]


def _conditions(writes: Callable[..., Any], decoding: Decoding, /, **case: Any) -> list[Condition]:
    expected = tokens_from("writes", writes(**case))
    if not expected:
        return []
    sides = (tuple(map(_operand, x)) for x in (decoding.following(expected), expected))
    return [Condition("==", tuple(sides), "the model writes the expected tokens")]


_operand = lru_cache(maxsize=4096, typed=True)(as_operand)
