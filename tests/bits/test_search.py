from hypothesis import given
from hypothesis import strategies as st

from exactformer.bits.search import Search
from exactformer.verdicts.outcome import Counterexample, Outcome

FAILURE = Counterexample(variables=[{}], inputs=[], about="")
HIGHEST = 80


def search(failing, undecided=()):
    def outcome_at(width):
        if width in undecided:
            return Outcome(verdict="undecided", method="", inputs_checked=0, reason="a budget")
        found = FAILURE if width in failing else None
        verdict = "refuted" if found else "verified"
        return Outcome(verdict=verdict, method="", inputs_checked=1, counterexample=found)

    return Search(outcome_at, 2, HIGHEST)


FAILING = st.builds(
    lambda edge, scattered: set(range(edge)) | scattered,
    st.integers(0, 50),
    st.sets(st.integers(2, 60)),
)


@given(FAILING, st.integers(0, 100), st.integers(0, 8))
def test_the_least_width_is_the_least_from_which_every_checked_width_held(failing, guess, margin):
    widths = search(failing).widths(guess, margin, lossless=HIGHEST)
    failures = [width for width, verdict in widths.checked.items() if verdict == "refuted"]
    assert widths.least == max(failures, default=1) + 1
    assert set(range(widths.least, widths.least + margin + 1)) <= widths.checked.keys()
    assert set(failures) == failing & widths.checked.keys()


@given(FAILING, st.integers(0, 100))
def test_a_scan_finds_the_last_failure_however_late(failing, guess):
    widths = search(failing).widths(guess, 0, scan_to=64, lossless=64)
    assert widths.least == max(failing | {1}) + 1
    assert widths.complete


def test_a_gap_below_the_lossless_width_is_not_called_complete():
    assert not search(set(range(9))).widths(1, 4, lossless=40).complete


def test_a_claim_that_fails_at_the_largest_width_has_no_least():
    assert search(set(range(100))).widths(1, 4).least is None
    assert search({HIGHEST}).widths(HIGHEST - 2, 4, scan_to=HIGHEST).least is None


def test_an_undecided_width_does_not_count_as_held():
    widths = search(set(range(9)), undecided={9, 10}).widths(1, 4)
    assert (widths.least, widths.reason) == (11, "a budget")


def test_a_claim_that_holds_by_luck_has_no_least_width():
    assert search(set(range(0, HIGHEST, 5)) | {2, 3}).widths(1, 4).least is None
