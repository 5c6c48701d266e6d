"""The two ways in which a question can go unanswered."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

OUT_OF_MEMORY = "there is not enough memory; try a smaller size"


class InputError(ValueError):
    """The question is malformed. The message is one line that names the place and the cause."""


class Undecided(Exception):
    """A budget ran out. The message says which, and how to raise it."""


class Unbounded(Undecided):
    """Some kernel may meet an infinity or a NaN, which even a masked or zero weight spreads."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put `place` in front of any error that is raised inside, and is about a place."""
    try:
        yield
    except (InputError, Unbounded) as error:
        error.args = (f"{place}: {error}",)
        raise


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the `known` ones, with the nearest of them."""
    choices = list(known)
    nearest = get_close_matches(str(name), choices, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    allowed = f"choose from {', '.join(choices)}" if choices else "there are none"
    return InputError(f"unknown {kind} {brief(name)}{hint}; {allowed}")


def brief(value: object, limit: int = 60) -> str:
    """A repr that is short enough for an error message."""
    try:
        text = repr(value)
    except ValueError:  # Python refuses to print very long integers.
        return "a very long number"
    return text if len(text) <= limit else text[: limit - 1] + "…"


def printable(text: str) -> str:
    """Users' text must not move the cursor, or change colours."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
