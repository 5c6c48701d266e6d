"""Timing, and the rows of the table."""

import tracemalloc
from time import process_time


def timed(work, repeats=3):
    """The least CPU time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = process_time()
        result = work()
        times.append(process_time() - start)
    return min(times), result


def within(work, baseline, ours, theirs, target, show=None):
    ratio = ours / theirs
    verdict = f"within {target}×" + ("" if ratio <= target else ", missed")
    return _row(work, baseline, *map(show or _time, (ours, theirs)), f"{ratio:.2f}×", verdict)


def faster(work, baseline, ours, theirs, target):
    ratio = theirs / ours
    verdict = f"{target}× faster" + ("" if ratio >= target else ", missed")
    return _row(work, baseline, _time(ours), _time(theirs), f"{ratio:.0f}× faster", verdict)


def growth(work, n, short, long):
    """The time and the peak memory of `long`, which has ten times the rows of `short`."""
    # Equally long timings: the best of some short ones would be one that no full collection hit.
    usual, _ = timed(lambda: [short() for _ in range(10)], 5)
    work, baseline = f"{work}, n={10 * n:,}", f"n={n:,}"
    yield within(f"{work}: time", baseline, timed(long, 5)[0], usual / 10, 12)
    yield within(f"{work}: peak heap", baseline, _heap(long), _heap(short), 12, _megabytes)


def _heap(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def _megabytes(size):
    return f"{size / 1e6:.1f} MB"


def _time(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _row(*cells):
    return f"| {' | '.join(cells)} |"
