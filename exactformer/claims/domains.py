"""Finite sets of inputs. An element is a string of digits, so a domain can be indexed, sampled and
shrunk without ever being listed."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from math import prod
from typing import Any

from exactformer.errors import InputError, brief

Digits = tuple[int, ...]
MAX_DIGITS = 1_000_000


@dataclass(frozen=True)
class Domain:
    radices: Digits
    element: Callable[[Digits], Any]
    """Takes a digit below each radix. Smaller digits should give simpler elements."""

    @cached_property
    def size(self) -> int:
        return prod(self.radices)

    def digits(self, index: int) -> Digits:
        digits = []
        for radix in reversed(self.radices):
            index, digit = divmod(index, radix)
            digits.append(digit)
        return tuple(reversed(digits))

    def sample(self, count: int, seed: int) -> Iterator[Digits]:
        """`count` different elements, uniformly at random. There must be that many."""
        generator = random.Random(seed)
        drawn: set[Digits] = set()
        while len(drawn) < count:
            digits = tuple(map(generator.randrange, self.radices))
            if digits not in drawn:
                drawn.add(digits)
                yield digits


def as_domain(values: Any) -> Domain:
    if isinstance(values, Domain):
        return values
    items = as_items(values)
    # len() stops at 2^63, and a range need not.
    size = (items[-1] - items[0]) // items.step + 1 if isinstance(items, range) else len(items)
    return Domain((size,), lambda digits: items[digits[0]])


def as_items(values: Any) -> Sequence[Any]:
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
    spans = list(pairwise(accumulate((len(part.radices) for part in parts), initial=0)))

    def element(digits: Digits) -> Any:
        pairs = zip(parts, spans, strict=True)
        return combine([part.element(digits[start:end]) for part, (start, end) in pairs])

    return Domain(tuple(radix for part in parts for radix in part.radices), element)


def assignments(domains: Mapping[Any, Any]) -> Domain:
    """Every dict that gives each key an element of its domain."""
    parts = [as_domain(values) for values in domains.values()]
    return product(parts, lambda values: dict(zip(domains, values, strict=True)))


def functions(keys: Sequence[Any], values: Sequence[Any] | Domain) -> Domain:
    """Every function from `keys` to `values`, as a dict."""
    return assignments(dict.fromkeys(_listable(as_items(keys)), as_domain(values)))


def sequences(values: Sequence[Any] | Domain, length: int) -> Domain:
    """Every tuple of `length` values. Nest it for matrices."""
    if length < 1:
        raise InputError(f"the length of a sequence must be at least 1, not {length}")
    return product([as_domain(values)] * len(_listable(range(length))), tuple)


def permutations(values: Sequence[Any]) -> Domain:
    """Every ordering of `values`, as a tuple."""
    items = _listable(as_items(values))

    def element(digits: Digits) -> tuple[Any, ...]:
        remaining = list(items)
        return tuple(remaining.pop(digit) for digit in digits)

    return Domain(tuple(range(len(items), 0, -1)), element)
