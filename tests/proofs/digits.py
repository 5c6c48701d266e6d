"""Comparing exact numbers with a decimal that was printed to some digits.

Equal irrationals of different forms cannot be ordered, so `min` and `max` may not be taken first.
"""

from decimal import Decimal
from fractions import Fraction


def interval(printed):
    half = Fraction(10) ** Decimal(printed).as_tuple().exponent / 2
    return Fraction(printed) - half, Fraction(printed) + half


def rounds_to(number, printed):
    low, high = interval(printed)
    return low <= number <= high


def least_rounds_to(numbers, printed):
    low, high = interval(printed)
    return all(low <= x for x in numbers) and any(x <= high for x in numbers)


def largest_rounds_to(numbers, printed):
    low, high = interval(printed)
    return all(x <= high for x in numbers) and any(low <= x for x in numbers)
