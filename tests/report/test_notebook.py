"""Results, precision reports and runs in a notebook."""

import re
from html.parser import HTMLParser

import pytest

import exactformer as xf
from exactformer.report.notebook import as_html, as_text

MARKUP = "<img src=x>&amp;"


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(as_html(shown))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def network():
    net = xf.Network()
    (x,) = net.coords(**{MARKUP: 1})
    net.attend(MARKUP, query=1, key=x, add={x: x}, scoring="average-hardmax")
    net.readout({MARKUP: x, "zero": 0})
    return net


def claim(holds):
    statement = xf.forall(k=range(18), input=lambda k: [[k]], holds=holds)
    return xf.Proof("demo").claim(network, name="claim", title=MARKUP)(lambda: statement)


def doubles(run, k):
    return xf.eq(run.output[MARKUP][0], 2 * k, about=MARKUP)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: xf.check(claim(doubles)), "<Result demo/claim: verified>"),
        (
            lambda: xf.check(claim(doubles), arithmetic="e4m3"),
            "<Result demo/claim in e4m3: refuted, but it was expected to hold>",
        ),
        (
            lambda: xf.precision(claim(doubles)),
            "<Precision demo/claim: needs 5 bits in floating point, 1 bit in fixed point>",
        ),
        (lambda: xf.run(network(), [[1], [2]]), "<Run of 1 layer on 2 rows, in exact arithmetic>"),
        (lambda: xf.run(network(), [[1], [2]])[0], "<Stage of 2 rows and 1 head>"),
    ],
)
def test_users_text_stays_text_and_the_repr_is_one_line(make, text):
    shown = make()
    assert as_text(shown) == text
    assert MARKUP in Page(shown).texts
    assert "img" not in Page(shown).tags


def test_every_style_is_confined_to_the_report():
    (style,) = re.findall("<style>(.*)</style>", as_html(xf.run(network(), [[1]])))
    for selector in re.findall(r"([^{}]+) \{", style):
        assert re.fullmatch(r"\.exactformer ([.\w]+|:is\(.*\))", selector)


def test_a_run_in_a_batch_shows_its_own_input():
    runs = []
    xf.check(claim(lambda run, k: runs.append((k, run)) or doubles(run, k)))
    assert as_html(dict(runs)[7]) == as_html(xf.run(network(), [[7]]))


def test_ties_and_overflows_are_shown_and_not_raised():
    assert f"a tie between [{MARKUP}, zero]" in Page(xf.run(network(), [[0]])).texts
    assert "inf" in Page(xf.run(network(), [[10**6]], arithmetic="float16")).texts


def test_a_long_run_shows_its_ends_and_says_so():
    texts = Page(xf.run(network(), [[1000 + i] for i in range(50)]).input).texts
    assert [x in texts for x in ("1000", "1025", "1049")] == [True, False, True]
    assert "Showing 24 of 50 rows." in texts
