"""Turning an exception into one line that points at the user's own code."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from linecache import getline
from traceback import walk_tb
from types import FrameType, FunctionType

from exactformer.errors import InputError
from exactformer.sources import is_users

_CHECKER = tuple(f"exactformer.{x}." for x in ("claims", "verdicts", "methods", "checking"))


def explain(error: BaseException) -> str | None:
    """The message for bad input, or for a fault in a user's script. None if it is neither."""
    if isinstance(error.__cause__, StopIteration):  # Python wraps one that escapes a generator.
        error = error.__cause__
    kind = type(error).__name__
    if isinstance(error, SyntaxError) and error.filename and is_users(error.filename):
        return f"{error.filename}, line {error.lineno}: {kind}: {error.msg}"
    stack = list(walk_tb(error.__traceback__))
    for frame, line in reversed(stack):
        if is_users(filename := frame.f_code.co_filename):
            cause = str(error) or getline(filename, line).strip()  # A bare assert says nothing.
            if not isinstance(error, InputError):
                cause = f"{kind}: {cause}{_suggestion(error, frame)}"
            return f"{filename}, line {line}: {cause}"
    if not isinstance(error, InputError):
        return None
    for function in _functions_in_hand([frame for frame, _ in reversed(stack)]):
        if isinstance(function, FunctionType) and is_users(function.__code__.co_filename):
            return (
                f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}: {error}"
            )
    return str(error)


def _functions_in_hand(frames: Sequence[FrameType]) -> Iterator[object]:
    """A function that returns the wrong thing has left the stack by the time that is noticed.

    The frames that noticed still hold it, or else the claim that they were at work on.
    """
    if not any(frame.f_globals.get("__name__", "").startswith(_CHECKER) for frame in frames):
        return
    from exactformer.claims.instance import Instance
    from exactformer.claims.proof import Claim

    held = [value for frame in frames for value in frame.f_locals.values()]
    yield from held
    # Without an instance the claim has not run yet, and the fault is in an option.
    if any(isinstance(value, Instance) for value in held):
        yield from (value._function for value in held if isinstance(value, Claim))


def _suggestion(error: BaseException, frame: FrameType) -> str:
    """Python offers the nearest name only in a traceback."""
    if not isinstance(error, NameError | AttributeError) or not error.name:
        return ""
    in_scope = [*frame.f_locals, *frame.f_globals, *frame.f_builtins]
    known = dir(error.obj) if isinstance(error, AttributeError) else in_scope
    nearest = get_close_matches(error.name, [x for x in known if x[:1] != "_"], n=1, cutoff=0.75)
    return f" (did you mean {nearest[0]!r}?)" if nearest else ""
