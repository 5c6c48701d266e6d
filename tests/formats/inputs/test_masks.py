"""Attention patterns, as people save them."""

import io
import random

import numpy as np
import pytest

import exactformer as xf
from exactformer.errors import InputError
from exactformer.formats.inputs.masks import load_cycle, load_pattern, with_pattern
from exactformer.formats.inputs.plain_masks import plain_mask

MASK = [[1, 0, 1], [0, 0, 0], [1, 1, 0]]
PATTERN = ((0, 2), (), (0, 1))


@pytest.mark.parametrize(
    "content",
    [
        '{"neighbors": [[2, 0], [], [0, 1]]}',
        str(MASK),
        "1,0,1\n0,0,0\n1,1,0",
        "\ufeffa;b;c\r\n1,0;0;1\r\n\r\n0;0;0\r\n1e0;1;0\r\n",
        "1.0,0.0,1.0\n0.0,0.0,0.0\n1.0,1.0,0.0",
        "[[1.0, 0, 1], [0, 0.0, 0], [1, 1, 0]]",
        "0,1,2\n1,0,1\n0,0,0\n1,1,0",
        ",0,1,2\n0,1,0,1\n1,0,0,0\n2,1,1,0",
        np.array(MASK, np.uint8),
        np.array(MASK, float, order="F"),
    ],
    ids=repr,
)
def test_each_way_of_saving_gives_the_same_pattern(saved, content):
    assert load_pattern(saved(content)) == PATTERN
    assert [tuple(mask) for mask in load_cycle(saved(content), pytest.fail)] == [PATTERN]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,-inf\n0,0", "line 1, cell 2: '-inf' suggests an additive"),
        ("0,-1e9\n0,0", "line 1: '-1e9' suggests an additive"),
        ("[[0, -Infinity], [0, 0]]", r"mask\[0\]\[1\]: .* additive"),
        (np.array([[0, -np.inf], [0, 0]]), "additive"),
        ("TRUE,FALSE\nTRUE,TRUE", "line 1, cell 1: TRUE is ambiguous"),
        (np.eye(3, dtype=bool), "True is ambiguous"),
        (np.triu(np.ones((3, 3)), 1), "above the diagonal"),
        ("0,0\n0,0", "all 0"),
        (",0,1\n0,1,0\n1,1,1", "line 1: .* without its first cell"),
        (",1,1\n0,1,0\n1,1,1", "line 1, cell 1: it is empty"),
        ("1,0.5\n1,1", "line 1: '0.5' is neither 0 nor 1"),
        ("1,0,1\n1,0,1\n1,2.0,1", "line 3: '2.0' is neither 0 nor 1"),
        (np.array([[1, 0], [np.nan, 1]]), r"mask\[1\]\[0\]"),
        ("[[1, 1], [1, true]]", r"mask\[1\]\[1\]: True is ambiguous"),
        ("1,0\n1,1\n1,1", "square"),
        ("[[0], [0, 1]]", "square"),
        ("[]", "square"),
        ("[[0, 1], [0, 1]]", "a mask or lists of neighbours"),
        ('[{"neighbors": [[0]]}]', "cycle"),
        ('{"neighbours": [[0]]}', "did you mean 'neighbors'"),
        ('{"neighbors": [[true]]}', "True is not a row"),
    ],
    ids=repr,
)
def test_a_doubtful_mask_is_refused(saved, content, message):
    with pytest.raises(xf.InputError, match=message):
        load_pattern(saved(content))


@pytest.mark.parametrize(
    "content", ["TRUE,FALSE\nTRUE,TRUE", "[[true, false], [true, true]]", np.tri(2, dtype=bool)]
)
def test_a_true_diagonal_shows_that_true_reads_and_the_user_is_told(saved, content):
    notes = []
    (mask,) = load_cycle(saved(content), notes.append)
    assert tuple(mask) == ((0,), (0, 1))
    assert notes == ["true is taken to mean 'reads', as the whole diagonal is true"]


@pytest.mark.parametrize("content", ["TRUE,FALSE\nTRUE,FALSE", ~np.tri(3, dtype=bool)])
def test_any_other_mask_of_bools_is_refused(saved, content):
    with pytest.raises(xf.InputError, match="ambiguous"):
        load_cycle(saved(content), pytest.fail)


@pytest.mark.parametrize("content", ["0,0,1\n0,0,0\n1,0,0", 1 - np.eye(3, dtype=int)], ids=repr)
def test_a_diagonal_of_zeros_gets_a_warning_that_one_may_hide(saved, content):
    notes = []
    (mask,) = load_cycle(saved(content), notes.append)
    assert (2 in mask[0], ["swap 0 and 1" in note for note in notes]) == (True, [True])


def plain_files():
    mask = np.array([[1, 0, 1, 0], [0, 0, 0, 1], [1, 1, 0, 0], [0, 1, 1, 1]])
    for fmt, delimiter in [("%d", ","), ("%.1f", ","), ("%d", " "), ("%.1f", ";"), ("%d", "\t")]:
        np.savetxt(stream := io.BytesIO(), mask, fmt, delimiter)
        yield stream.getvalue()
    rows = [",".join(map(str, row)) for row in mask]
    yield "\r\n".join(["0,1,2,3", *rows]).encode()
    yield "\n".join([",0,1,2,3", *(f"{i},{row}" for i, row in enumerate(rows))]).encode()
    for array in (mask.astype(np.uint8), np.asfortranarray(mask, ">f4")):
        np.save(stream := io.BytesIO(), array)
        yield stream.getvalue()


@pytest.mark.parametrize("content", list(plain_files()), ids=len)
def test_the_shortcut_reads_a_file_as_the_general_reader_does_or_declines_it(saved, content):
    assert plain_mask(saved(content)) is not None
    draw, damaged = random.Random(0), [content, content + content, content[:-3]]
    for _ in range(80):
        place = draw.randrange(len(content))
        byte, cut = draw.choice(b"0112,. \n\1"), draw.choice([0, 1, 1])
        damaged.append(content[:place] + bytes([byte]) + content[place + cut :])
    for path in map(saved, damaged):
        try:
            matrix = plain_mask(path)
        except InputError:
            with pytest.raises(InputError):
                load_pattern(path)
            continue
        if matrix is not None:
            assert load_pattern(path) == tuple(tuple(np.flatnonzero(row)) for row in matrix)


def test_an_array_is_never_lists_of_neighbours(saved):
    assert load_pattern(saved(np.eye(2, dtype=int))) == ((0,), (1,))


def test_a_pattern_reaches_every_attention_layer():
    def model(pattern):
        net = xf.Network()
        (x,) = net.coords(x=1)
        rest = {"key": x, "add": {x: x}, "scoring": "average-hardmax", "pattern": pattern}
        net.attend("one", query=0, **rest)
        net.feedforward("between", add={x: xf.relu(x)})
        net.attend("family", query=xf.sweep(0, 1, 1), **rest)
        return net.build()

    masked, built, plain = (
        xf.run(each, [[1], [10], [100]]).output.rows[:]
        for each in (with_pattern(model("causal"), PATTERN), model(PATTERN), model("causal"))
    )
    assert masked == built != plain


def test_a_mask_with_nothing_to_act_on_is_refused():
    with pytest.raises(xf.InputError, match="no attention layer"):
        with_pattern(xf.Model(1, ()), PATTERN)
