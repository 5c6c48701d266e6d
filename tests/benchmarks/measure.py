"""Timing, and the rows of the table."""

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


def _time(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def _row(*cells):
    return f"| {' | '.join(cells)} |"
