"""Finding what a user's function does with its variables. Trying it on samples proves nothing.

It is called on placeholders. They can be moved, and any other use of one is noted.
"""

import dis
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CodeType
from typing import Any, NoReturn

from exactformer.claims.slips.reach import Reach
from exactformer.methods.bounds.layout import DoesNotFit

Key = tuple[str, int | None]
"""A variable, and a place in it unless it is taken whole."""
Keys = Mapping[str, Key | list[Key]]

_OPERATORS = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or"
_USES = (
    "bool eq ne lt le gt ge hash index int float complex round trunc floor ceil neg pos abs invert "
    "str repr format bytes len iter contains getitem call getattribute setattr sizeof dir"
)
_UNSEEN = {"type", "id", "is_", "is_not"}
_TESTS = re.compile("IS_OP|NONE|MATCH_")
"""These names, and the instructions for `is` and `match`, test a placeholder without asking it."""


class Placeholder:
    """A use is noted as well as refused, since the function might catch the error."""

    def __init__(self, key: Any, uses: list[Any]) -> None:
        _held(self).update(key=key, uses=uses)


def _held(placeholder: Placeholder) -> Any:
    return object.__getattribute__(placeholder, "__dict__")


def key_of(placeholder: Placeholder) -> Any:
    return _held(placeholder)["key"]


def refuse(placeholder: Placeholder, *_: object, **__: object) -> NoReturn:
    _held(placeholder)["uses"].append(key_of(placeholder))
    raise TypeError


for _name in (*_USES.split(), *(side + x for x in _OPERATORS.split() for side in ("", "r"))):
    setattr(Placeholder, f"__{_name}__", refuse)


def moved_by(function: Callable[..., Any], keys: Keys) -> Sequence[Any] | None:
    """Its list of constants, placeholders and tuples of these. None if it does more than move."""
    uses: list[Key] = []

    def made(key: Key | list[Key]) -> Any:
        return tuple(map(made, key)) if isinstance(key, list) else Placeholder(key, uses)

    try:
        result = function(**{name: made(key) for name, key in keys.items()})
    except Exception:
        return None
    return result if type(result) in (list, tuple, range) and not uses else None


def keys_in(item: Any) -> Iterator[Key]:
    if type(item) is Placeholder:
        yield key_of(item)
    for part in item if issubclass(type(item), list | tuple) else ():
        yield from keys_in(part)


def filled(item: Any, elements: Mapping[Key, Any]) -> Any:
    if issubclass(type(item), list | tuple):
        return tuple(filled(part, elements) for part in item)
    return elements[key_of(item)] if type(item) is Placeholder else item


def require_blind(role: str, function: Callable[..., Any]) -> None:
    if any(_can_tell(each.__code__) for each in Reach([(role, function)]).functions):
        raise DoesNotFit(f"{role} uses type, id, is or match, so what it reads cannot be traced")


def _can_tell(code: CodeType) -> bool:
    tests = any(_TESTS.search(each.opname) for each in dis.get_instructions(code))
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return tests or bool(_UNSEEN & {*code.co_names}) or any(map(_can_tell, inner))
