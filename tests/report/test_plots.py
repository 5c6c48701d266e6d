from functools import partial

import exactformer as xf
from exactformer.bits.results import Precision
from exactformer.bits.scaling import Series
from exactformer.report.plots import bits_against_size, render


def test_log_axes_are_labelled_with_plain_numbers():
    blank = {"id": "", "title": "", "expected": None, "rounding_model": "", "bound_formula": None}
    reports = [Precision(**blank, parameters={"n": n}, bound=xf.Real(20 * n)) for n in (2, 64)]
    picture = render(partial(bits_against_size, series=Series("n", {}, reports))).decode()
    assert "mathdefault" not in picture
    assert "<!-- 1000 -->" in picture  # An SVG has each text in a comment, beside its outline.
