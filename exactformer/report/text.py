"""Numbers and values as short text. Whatever is abbreviated here is whole in the JSON."""

from collections.abc import Mapping, Sequence, Set
from typing import Any

from exactformer.claims.languages.words import Word
from exactformer.engine.run import Tie
from exactformer.reals.real import Real, enclose, is_number, rational

MAX_NUMBER_LENGTH = 20
MAX_ITEMS = 14
MAX_TOKENS = 200
MAX_RUNS = 32


def number(value: Any) -> str:
    if isinstance(value, float):
        return str(value)
    x = Real(value)
    exact = rational(x)
    if exact is None:
        return repr(x)
    if exact.height_bits() < 100 and len(text := str(exact)) <= MAX_NUMBER_LENGTH:
        return text
    return "≈" + enclose(x, 64).mid().str(10, radius=False).replace("e+", "e")


def count(amount: int, noun: str) -> str:
    digits = f"{amount:,}" if amount < 10**15 else number(amount)
    if 10**15 <= amount < 10**1000 and str(amount).rstrip("0") == "1":
        digits = f"10^{len(str(amount)) - 1}"
    return f"{digits} {noun}{'' if amount == 1 else 's'}"


def show(value: Any) -> str:
    if is_number(value) and not getattr(value, "free_symbols", None):
        return number(value)
    if isinstance(value, Word):
        return _word(value)
    if isinstance(value, Tie):
        return f"a tie between {show(value.labels)}"
    if isinstance(value, Mapping):
        return "{" + _listed([*value.items()], lambda item: ": ".join(map(show, item))) + "}"
    if isinstance(value, Set):
        return (
            "{" + _listed(sorted(map(show, value), key=lambda text: (len(text), text)), str) + "}"
        )
    if isinstance(value, Sequence) and not isinstance(value, str):
        return f"[{_listed(value, show)}]"
    return str(value)


def show_tokens(tokens: Sequence[Any]) -> str:
    """In full if a reader could still follow them."""
    return f"[{', '.join(map(show, tokens))}]" if len(tokens) <= MAX_TOKENS else show(tokens)


def _word(word: Word) -> str:
    if len(runs := word.runs) <= MAX_RUNS:
        return repr(word)
    first, last = Word.of_runs(runs[: MAX_RUNS // 2]), Word.of_runs(runs[-MAX_RUNS // 4 :])
    return f"{first!r} … {len(word) - len(first) - len(last):,} more … {last!r}"


def _listed(items: Sequence[Any], text: Any) -> str:
    if len(items) <= MAX_ITEMS:
        return ", ".join(map(text, items))
    left_out = f"… {len(items) - 10:,} more …"
    return ", ".join([*map(text, items[:7]), left_out, *map(text, items[-3:])])


def assignments(values: Mapping[str, Any], separator: str = ", ") -> str:
    return separator.join(f"{name} = {show(value)}" for name, value in values.items())


def at(parameters: Mapping[str, Any]) -> str:
    return f" at {assignments(parameters)}" if parameters else ""
