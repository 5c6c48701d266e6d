"""The arithmetics by name."""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.estimates import MpmathFloats, NumpyFloats
from exactformer.arithmetic.rigorous import EXACT, Balls
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format, bounded
from exactformer.arithmetic.rounded.rounding import Rounding
from exactformer.errors import InputError, brief, unknown

MAX_WIDTH = 1 << 20

T = TypeVar("T")
_Families: TypeAlias = Mapping[str, tuple[int, Callable[[int], T]]]
"""For each name that takes a width: the least width, and what it makes of one."""

_FORMAT_FAMILIES: _Families[Format] = {
    "float": (2, Format),
    "fixed": (0, lambda bits: Format(None, -bits)),
}
_SHORT_NAMES = {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32", "fp64": "float64"}
_LIMITED = re.compile(r"float:([0-9]{1,7}):(-?[0-9]{1,7}):(-?[0-9]{1,7})")
_NAMED: dict[str, Arithmetic | Format] = {
    **{x.name: x for x in (EXACT, NumpyFloats("float64"), NumpyFloats("float32"))},
    **NAMED_FORMATS,
}
_FAMILIES: _Families[Arithmetic | Format] = {
    "ball": (2, Balls),
    "mpmath": (2, MpmathFloats),
    **_FORMAT_FAMILIES,
}


def arithmetic_named(name: str) -> Arithmetic:
    """A format's name may be followed by options, as in "bfloat16,accumulator=float32"."""
    first, *options = (part.strip() for part in str(name).split(","))
    found = _look_up("arithmetic", first, _NAMED, _FAMILIES)
    if isinstance(found, Format):
        from exactformer.arithmetic.rounded.carried import Rounded  # gmpy2 is slow to import.

        return Rounded(_rounding(found, options))
    if options:
        raise InputError(f"arithmetic {brief(name)}: only a rounded arithmetic takes options")
    return found


def rounded_with_options(format: Format, accumulator: str | None, divides_last: bool) -> Arithmetic:
    """For a search over formats. One that is too wide for the accumulator is its own."""
    from exactformer.arithmetic.rounded.carried import Rounded  # gmpy2 is slow to import.

    wide = format
    if accumulator is not None:
        wide = _look_up("accumulator", accumulator, NAMED_FORMATS, _FORMAT_FAMILIES)
    return Rounded(
        Rounding(format, wide if _can_accumulate(wide, format) else format, divides_last)
    )


def _look_up(kind: str, name: str, named: Mapping[str, T], families: _Families[T]) -> T | Format:
    if (name := _SHORT_NAMES.get(name, name)) in named:
        return named[name]
    if limited := _LIMITED.fullmatch(name):
        bits, lowest, highest = map(int, limited.groups())
        if 2 <= bits <= MAX_WIDTH and lowest <= highest:
            return bounded(bits, lowest, highest)
    family, _, width = name.partition(":")
    if family not in families:
        raise unknown(kind, name, [*named, *(f"{f}:BITS" for f in families)])
    least, make = families[family]
    if not (width.isdecimal() and len(width) < 10 and least <= int(width) <= MAX_WIDTH):
        raise InputError(
            f"{kind} {brief(name)}: write {family}:BITS, with {least} to {MAX_WIDTH} bits"
        )
    return make(int(width))


def _rounding(format: Format, options: list[str]) -> Rounding:
    accumulator = format
    for option in options:
        if option.startswith("accumulator="):
            name = option.removeprefix("accumulator=")
            accumulator = _look_up("accumulator", name, NAMED_FORMATS, _FORMAT_FAMILIES)
        elif option != "divide-last":
            raise unknown("rounding option", option, ["accumulator=FORMAT", "divide-last"])
    if len({option.partition("=")[0] for option in options}) < len(options):
        raise InputError(f"arithmetic {format.name}: an option is given twice")
    if not _can_accumulate(accumulator, format):
        raise InputError(
            f"the accumulator {accumulator.name} does not hold every number of {format.name}"
        )
    return Rounding(format, accumulator, "divide-last" in options)


def _can_accumulate(accumulator: Format, operands: Format) -> bool:
    if operands.largest is not None or accumulator.precision is None:
        return accumulator.holds(operands)
    # No bounded format holds float:P, and no float holds fixed:B. Ask for the numbers in [1, 2].
    return accumulator.precision >= operands.bits_near_one
