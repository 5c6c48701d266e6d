"""The arithmetics by name."""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypeVar

from exactformer.arithmetic.any_order.elementwise import AnyOrder
from exactformer.arithmetic.any_order.premises import Premises
from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.estimates import MpmathFloats, NumpyFloats
from exactformer.arithmetic.pytorch import DTYPES, TorchFloats
from exactformer.arithmetic.rigorous import EXACT, Balls
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format, bounded, ieee
from exactformer.arithmetic.rounded.rounding import SWITCHES, Rounding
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
_OPTIONS = ("accumulator=FORMAT", "inner=FORMAT", *SWITCHES, "any-order", "operands=FORMAT")
_TF32 = ieee(11, 127)
_LIMITED = re.compile(r"float:([0-9]{1,7}):(-?[0-9]{1,7}):(-?[0-9]{1,7})")
_NAMED: dict[str, Arithmetic | Format] = {
    **{x.name: x for x in (EXACT, NumpyFloats("float64"), NumpyFloats("float32"))},
    **{x.name: x for x in map(TorchFloats, DTYPES)},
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
        return _rounded(found, options)
    if options:
        raise InputError(f"arithmetic {brief(name)}: only a rounded arithmetic takes options")
    return found


def rounded(rounding: Rounding, *, any_order: bool = False) -> Arithmetic:
    if any_order:
        return AnyOrder(Premises(rounding))
    from exactformer.arithmetic.rounded.carried import Rounded  # gmpy2 is slow to import.

    return Rounded(rounding)


def widened(format: Format, accumulator: str | None, inner: str | None) -> Rounding:
    """For a search over formats. One that is too wide for the accumulator or the inner format is
    its own."""
    wide, inside = (
        other if name and _can_hold(other := _format(kind, name), format) else format
        for kind, name in (("accumulator", accumulator), ("inner format", inner))
    )
    return Rounding(format, wide, inner=None if inside == format else inside)


def _look_up(kind: str, name: str, named: Mapping[str, T], families: _Families[T]) -> T | Format:
    library, colon, dtype = name.rpartition(":")
    if (name := library + colon + _SHORT_NAMES.get(dtype, dtype)) in named:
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


def _format(kind: str, name: str) -> Format:
    return _look_up(kind, name, NAMED_FORMATS, _FORMAT_FAMILIES)


def _rounded(format: Format, options: list[str]) -> Arithmetic:
    given = dict(option.partition("=")[::2] for option in options)
    for option in options:
        if (option.partition("=")[0] + "=FORMAT" if "=" in option else option) not in _OPTIONS:
            raise unknown("rounding option", option, _OPTIONS)
    if len(given) < len(options):
        raise InputError(f"arithmetic {format.name}: an option is given twice")
    for kind, option in (("accumulator", "accumulator"), ("inner format", "inner")):
        if option in given and not _can_hold(wide := _format(kind, given[option]), format):
            raise InputError(f"the {kind} {wide.name} does not hold every number of {format.name}")
    rounding = widened(format, given.get("accumulator"), given.get("inner"))
    rounding = rounding.with_switches(given)
    if "any-order" not in given:
        if "operands" in given:
            raise InputError("operands=FORMAT is a premise of any-order; add that option")
        return rounded(rounding)
    cut = given.get("operands")
    operands = None if cut is None else _TF32 if cut == "tf32" else _format("operand format", cut)
    for each in (format, rounding.accumulator, rounding.inner, operands):
        if each and each.precision is None:
            raise InputError(f"any-order is for floating point, and {each.name} is fixed point")
    return AnyOrder(Premises(rounding, operands))


def _can_hold(wide: Format, operands: Format) -> bool:
    if operands.largest is not None or wide.precision is None:
        return wide.holds(operands)
    # No bounded format holds float:P, and no float holds fixed:B. Ask for the numbers in [1, 2].
    return wide.precision >= operands.bits_near_one
