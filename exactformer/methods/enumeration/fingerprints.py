"""Distinctness in bounded memory. Equal values have equal fingerprints, so only the cases with a
repeated fingerprint need an exact look."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import compress, repeat
from typing import Any

import numpy as np
from flint import fmpq, nmod

from exactformer.claims.instance import Observation
from exactformer.reals.real import Real, rational
from exactformer.sweeps.repeats import Repeats, Words
from exactformer.verdicts.judges import Failure, Findings, Judge, kinds_in, require_one_kind

PRIME = 2685821657736338867
"""(PRIME − 1)/2 is prime too, so powers of 2 do not cycle early, as they do modulo 2^61 − 1."""


class Irrational(Exception):
    """A value has no fingerprint: equal irrational numbers can be written in different ways."""


class FingerprintJudge(Judge[int]):
    """Keeps fingerprints, and finds no collision itself: ask it for `suspects`."""

    def __init__(self, watched: Iterable[int] = ()) -> None:
        """It can be asked whether it `agrees` about the `watched` cases."""
        super().__init__()
        self._watched: dict[int, list[int]] = {case: [] for case in watched}
        self.table = Repeats()
        self._prints: list[int] = []
        self._cases: list[int] = []
        self._counts: list[int] = []
        """How many of the fingerprints each of those cases gave."""
        self._kinds: set[str] = set()
        self._only_numbers = True
        self._numbers: list[fmpq] = []

    def _examine(self, tag: int, values: Sequence[Any]) -> Failure[int] | None:
        if set(map(type, values)) <= {Real}:
            numbers = list(map(_rational, values))
            self._prints += _residues(numbers)
            self._numbers += numbers
            if len(self._numbers) > 1024:
                self._extremes()
        else:
            self._prints += list(map(_fingerprint, values))
            self._only_numbers = False
            self._kinds.update(kinds_in(tuple(values)))
        self._cases.append(tag)
        self._counts.append(len(values))
        return None

    def _extremes(self) -> list[fmpq]:
        """The least and the greatest of the numbers, which then are all that is kept of them."""
        if self._numbers:
            self._kinds.add(Real.__name__)
            floors = list(map(fmpq.floor, self._numbers))  # Integers are far quicker to compare.
            self._numbers = [
                extreme(compress(self._numbers, map(extreme(floors).__eq__, floors)))
                for extreme in (min, max)
            ]
        return self._numbers

    def findings(self) -> Findings:
        extremes = self._extremes()
        return super().findings() | {
            "fingerprints": _packed(self._prints),
            "cases": _packed(self._cases),
            "counts": _packed(self._counts),
            "kinds": sorted(self._kinds),
            "only_numbers": self._only_numbers,
            "extremes": list(map(str, extremes)),
        }

    def absorb(self, findings: Findings) -> None:
        prints, cases, counts = (_words(findings[x]) for x in ("fingerprints", "cases", "counts"))
        owners = np.repeat(cases, counts.astype(np.intp))
        self.table.add(prints, owners)
        for case in self._watched.keys() & cases.tolist():
            self._watched[case] = prints[owners == case].tolist()
        self._kinds.update(findings["kinds"])
        self._only_numbers &= findings["only_numbers"]
        self._numbers = [*self._extremes(), *map(fmpq, findings["extremes"])]
        super().absorb(findings)

    def agrees(self, tag: int, observation: Sequence[Any]) -> bool:
        try:
            return self._watched[tag] == list(map(_fingerprint, observation))
        except Irrational:
            return False

    def suspects(self) -> Iterator[list[tuple[int, int]]]:
        """Pairs of cases that share a fingerprint: all up to some case, and then ever more."""
        limit = 64
        while pairs := self.table.first_pairs(limit):
            if len(pairs) < limit:
                yield pairs
                return
            # The limit may cut through the pairs of the last case.
            if whole := [pair for pair in pairs if pair[1] < pairs[-1][1]]:
                yield whole
            limit *= 64

    def summary(self) -> dict[str, Any]:
        require_one_kind(self._kinds)
        summary = {"distinct values": Real(self.table.size)}
        if self._only_numbers:
            summary |= dict(zip(("least", "greatest"), map(Real, self._extremes()), strict=True))
        return summary


def share_a_fingerprint(one: Observation, other: Observation) -> bool:
    if isinstance(one, Exception) or isinstance(other, Exception):
        return False
    try:
        prints, others = (set(map(_fingerprint, values)) for values in (one, other))
    except Irrational:
        return False
    return len(prints) < len(one) if one is other else not prints.isdisjoint(others)


def _fingerprint(value: Any) -> int:
    if isinstance(value, Real):
        return _residues([_rational(value)])[0]
    if isinstance(value, tuple):
        value = list(map(_fingerprint, value))
    elif isinstance(value, frozenset):
        value = ("set", sorted(map(_fingerprint, value)))
    elif isinstance(value, str):
        value = str.__str__(value)  # A subclass, such as NumPy's, has another repr.
    return int.from_bytes(blake2b(ascii(value).encode(), digest_size=8).digest())


def _rational(value: Real) -> fmpq:
    if (exact := rational(value)) is None:
        raise Irrational
    return exact


def _residues(numbers: list[fmpq]) -> list[int]:
    try:
        return list(map(int, map(nmod, numbers, repeat(PRIME))))
    except ZeroDivisionError:
        return [int(nmod(x, PRIME)) if x.q % PRIME else PRIME for x in numbers]


def _packed(numbers: Sequence[int]) -> str:
    return b64encode(np.array(numbers, "<u8").data).decode()


def _words(text: str) -> Words:
    return np.frombuffer(b64decode(text), "<u8")
