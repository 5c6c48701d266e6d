"""Words to try, as tuples of indices into the alphabet."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import (
    chain,
    combinations,
    combinations_with_replacement,
    count,
    islice,
    permutations,
    product,
)

from exactformer.methods.counting.guessing.proofs import Failure

Letters = tuple[int, ...]
MAX_ORDERS = 24
NEAR_THE_ENDS = 4
MAX_RUNS_SHORTENED = 4
LONGEST_GUESSED_RUN = 512


def like(failures: Sequence[Failure], size: int) -> Iterator[Letters]:
    """Words that have a failure's counts and last token. If an invariant is what failed, a wrong
    answer may be some way off, so a run of each token follows. The simplest of each come first."""
    hints = {(*x.counts, x.obligation[2]): x for x in failures if x.counts}
    for *counts, last in hints:
        counts[last] += 1
        yield from _arrangements(counts, range(1))
    for cuts in (range(NEAR_THE_ENDS), range(NEAR_THE_ENDS, 1 << 30)):
        for failure in hints.values():
            about, _, last = failure.obligation
            tails = [(x,) * n for n in (2, failure.length) for x in range(size)]
            for start in _arrangements(failure.counts, cuts):
                yield from ((*start, last, *x) for x in (tails if about == "invariant" else [()]))


def _arrangements(counts: Sequence[int], cuts: range) -> Iterator[Letters]:
    """A run of each token. The first of them may be cut in two, and its rest put last."""
    present = [letter for letter, n in enumerate(counts) if n]
    orders = list(islice(permutations(present), MAX_ORDERS))
    for cut, order in product(range(cuts.start, min(cuts.stop, max(counts) // 2 + 1)), orders):
        word = _spelled((letter, counts[letter]) for letter in order)
        if not cut:
            yield word
        elif len(order) > 1 and 2 * cut <= (first := counts[order[0]]):
            yield from (word[moved:] + word[:moved] for moved in {cut, first - cut})


def of_three_runs(first: int, size: int) -> Iterator[Letters]:
    """Those of the length `first`, and then ever longer ones."""
    for length in count(first):
        for i, j in combinations_with_replacement(range(1, length + 1), 2):
            for x, y, z in product(range(size), repeat=3):
                if size == 1 or x != y != z:
                    yield _spelled([(x, i), (y, j - i), (z, length - j)])


def nearly_balanced(size: int) -> Iterator[Letters]:
    """A mean is nearest to 0 on these, without being 0."""
    for power in range(3, LONGEST_GUESSED_RUN.bit_length()):
        n = 1 << power
        for (x, y), z, more in product(permutations(range(size), 2), range(size), (0, 1)):
            yield _spelled([(x, n), (y, n + more), (z, 3 - more)])


def with_shorter_runs(runs: Sequence[tuple[int, int]], less: int) -> Iterator[Letters]:
    """Some of the runs each lose so many tokens. As many as can, first."""
    long = [index for index, (_, n) in enumerate(runs) if n > less][:MAX_RUNS_SHORTENED]
    for size in range(len(long), 0, -1):
        for chosen in combinations(long, size):
            yield _spelled((x, n - less * (index in chosen)) for index, (x, n) in enumerate(runs))


def _spelled(runs: Iterable[tuple[int, int]]) -> Letters:
    return tuple(chain.from_iterable((letter,) * n for letter, n in runs))
