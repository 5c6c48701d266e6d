"""Finite sets of inputs. An element is a string of digits, so a domain can be indexed, sampled and
shrunk without ever being listed."""

import random
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from math import prod
from numbers import Integral
from operator import call
from typing import Any

import numpy as np
from flint import fmpz

from exactformer.errors import InputError, brief
from exactformer.reals.real import Real
from exactformer.values import plain

Digits = tuple[int, ...]
MAX_DIGITS = 1_000_000
MAX_LENGTHS = 10_000
MAX_BITS_TO_COUNT = 1 << 28


@dataclass(frozen=True)
class Domain:
    radices: Digits
    element: Callable[[Digits], Any]
    """Takes a digit below each radix. Smaller digits should give simpler elements."""
    frozen: bool = False
    """Whether it is known that no element holds anything that could be changed."""
    listed: tuple[Any, ...] = ()
    """The user's own objects, of which the elements that are not frozen are made."""
    entries: Sequence["Domain"] = ()
    """If its elements are all the tuples with an entry from each of these."""
    variables: Mapping[Any, "Domain"] = field(default_factory=dict, compare=False)
    """The same for dicts. In both, the digits are those of each part in turn."""

    @cached_property
    def size(self) -> int:
        _require_countable(sum(radix.bit_length() for radix in self.radices))
        return int(prod(fmpz(radix) ** count for radix, count in Counter(self.radices).items()))

    @cached_property
    def remembered(self) -> Callable[[Digits], Any]:
        """`element`, for a part that recurs in a larger domain."""
        small = self.frozen and len(self.radices) <= 16
        return lru_cache(maxsize=1024)(self.element) if small else self.element

    def digits(self, index: int) -> Digits:
        return _digits(index, self.radices)

    def all_digits(self, indices: range) -> Iterable[Digits]:
        """Those of consecutive indices."""
        if self.size >= 1 << 62 or len(self.radices) > 32 or len(indices) < 16:
            return map(self.digits, indices)
        columns = np.unravel_index(np.arange(indices.start, indices.stop), self.radices)
        return zip(*(column.tolist() for column in columns), strict=True)

    def sample(self, count: int, seed: int) -> Iterator[Digits]:
        """`count` different elements, uniformly at random. There must be that many."""
        generator = random.Random(seed)
        drawn: set[Digits] = set()
        while len(drawn) < count:
            digits = tuple(map(generator.randrange, self.radices))
            if digits not in drawn:
                drawn.add(digits)
                yield digits


def _require_countable(bits: int) -> None:
    if bits > MAX_BITS_TO_COUNT:
        raise InputError(f"counting the domain's elements takes over {MAX_BITS_TO_COUNT:,} bits")


def _digits(index: int, radices: Digits) -> Digits:
    digits = []
    for radix in reversed(radices):
        index, digit = divmod(index, radix)
        digits.append(digit)
    return tuple(reversed(digits))


def as_domain(values: Any) -> Domain:
    if isinstance(values, Domain):
        return values
    items = as_items(values)
    # len() stops at 2^63, and a range need not.
    size = (items[-1] - items[0]) // items.step + 1 if isinstance(items, range) else len(items)
    return _made_of(items, (size,), lambda digits: items[digits[0]])


def _made_of(items: Sequence[Any], radices: Digits, element: Callable[[Digits], Any]) -> Domain:
    frozen = _is_frozen(items)
    return Domain(radices, element, frozen, () if frozen else (items,))


def _is_frozen(value: Any) -> bool:
    if type(value) is tuple:
        return all(map(_is_frozen, value))
    return type(value) in (int, str, bool, range, Fraction, Real) and plain(value) is value


def as_items(values: Any) -> Sequence[Any]:
    values = list(values) if isinstance(values, np.ndarray) and values.ndim else values
    if not isinstance(values, Sequence):
        raise InputError(f"a domain is a list, a range or one of xf's domains, not {brief(values)}")
    if not values:
        raise InputError("a domain is empty, so that any claim about it would hold")
    return values if isinstance(values, range) else tuple(values)


def _listable(items: Sequence[Any]) -> Sequence[Any]:
    if items[MAX_DIGITS:]:
        raise InputError(f"one element of the domain would have more than {MAX_DIGITS:,} parts")
    return items


def product(parts: Sequence[Domain], combine: Callable[[list[Any]], Any]) -> Domain:
    _listable(range(sum(len(part.radices) for part in parts)))
    ends = accumulate((len(part.radices) for part in parts), initial=0)
    spans = [slice(start, end) for start, end in pairwise(ends)]
    getters = [part.remembered for part in parts]

    def element(digits: Digits) -> Any:
        return combine(list(map(call, getters, map(digits.__getitem__, spans))))

    frozen = combine is tuple and all(part.frozen for part in parts)
    listed = {id(items): items for part in parts for items in part.listed}
    radices = tuple(radix for part in parts for radix in part.radices)
    return Domain(
        radices, element, frozen, tuple(listed.values()), tuple(parts) if combine is tuple else ()
    )


def assignments(domains: Mapping[Any, Any]) -> Domain:
    """Every dict that gives each key an element of its domain."""
    parts = [as_domain(values) for values in domains.values()]
    whole = product(parts, lambda values: dict(zip(domains, values, strict=True)))
    return replace(whole, variables=dict(zip(domains, parts, strict=True)))


def cases(variables: Mapping[str, Any]) -> Domain:
    """Assignments to a claim's variables. The dict is unpacked into arguments, so it is safe."""
    parts = {name: as_domain(values) for name, values in variables.items()}
    return replace(assignments(parts), frozen=all(part.frozen for part in parts.values()))


def functions(keys: Sequence[Any], values: Sequence[Any] | Domain) -> Domain:
    """Every function from `keys` to `values`, as a dict."""
    return assignments(dict.fromkeys(_listable(as_items(keys)), as_domain(values)))


def sequences(values: Sequence[Any] | Domain, length: int | Sequence[int]) -> Domain:
    """Every tuple of `length` values. Nest it for matrices.

    Given several lengths, such as `range(1, 7)`, it has the tuples of each, the shortest first.
    """
    entry = as_domain(values)
    given = as_items(length) if isinstance(length, Sequence) else [length]
    if given[MAX_LENGTHS:]:
        raise InputError(f"a domain of sequences has at most {MAX_LENGTHS:,} different lengths")
    for each in given:
        if not isinstance(each, Integral) or int(each) < 1:
            raise InputError(f"the length of a sequence must be at least 1, not {brief(each)}")
    lengths = sorted(set(map(int, given)))
    _listable(range(lengths[-1]))
    return product([entry] * lengths[0], tuple) if len(lengths) == 1 else _ragged(entry, lengths)


def _ragged(entry: Domain, lengths: Sequence[int]) -> Domain:
    """One digit numbers all the tuples, so that each has one name and a sample stays uniform."""
    _require_countable(sum(lengths) * entry.size.bit_length())
    starts = list(accumulate((int(fmpz(entry.size) ** n) for n in lengths), initial=0))

    def element(digits: Digits) -> tuple[Any, ...]:
        which = bisect_right(starts, digits[0]) - 1
        indices = _digits(digits[0] - starts[which], (entry.size,) * lengths[which])
        return tuple(entry.element(entry.digits(index)) for index in indices)

    return Domain((starts[-1],), element, entry.frozen, entry.listed)


def permutations(values: Sequence[Any]) -> Domain:
    """Every ordering of `values`, as a tuple."""
    items = _listable(as_items(values))

    def element(digits: Digits) -> tuple[Any, ...]:
        remaining = list(items)
        return tuple(remaining.pop(digit) for digit in digits)

    return _made_of(items, tuple(range(len(items), 0, -1)), element)
