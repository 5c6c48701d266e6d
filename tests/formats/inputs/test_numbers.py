"""Rows of numbers, as people save them."""

import io
import random
import sys
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest

import exactformer as xf
from exactformer.formats.inputs.rows import load_input

CLEAN = "1.5,-2\n0.25,300\n"
ROWS = [[Fraction(3, 2), -2], [Fraction(1, 4), 300]]


def rows_of(path, **coordinates):
    net = xf.Network()
    net.coords(**coordinates or {"x": 1, "y": 1})
    return [[number.fraction() for number in row] for row in load_input(path, net.build())]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        "1.5,-2\r\n0.25,300",
        "1.5,-2\r0.25,300\r",
        "\n1.5,-2\n,\n \n0.25,300\n\n",
        "1.5;-2\n0.25;300",
        "1,5;−2\n0,25;3E+02",
        "1,500;-2\n0,25;300",
        "1.500,-2\n0.250,300",
        "1,5\t-2\t\n0,25\t300\t",
        "  1.5   -2 \n  .25  +300",
        '"1,5", "-2" ,\n"0,25","300",',
        ",1.5,-2\n,0.25,300",
        "sep=|\n3/2|-2\n2^-2|300",
        "first,second (m)\n" + CLEAN,
        "Y,X\n-2,1.5\n300,0.25",
        "# y x\n-2 1.5\n300 0.25",
        "# saved; by hand\n" + CLEAN,
        ",x,y\n0,1.5,-2\n1,0.25,300",
        ",0,1\n0,1.5,-2\n1,0.25,300",
        "index,a,b\n1,1.5,-2\n2,0.25,300",
        '[[1.5, -2], ["1/4", 3e2]]'.encode("utf-16"),
        np.array(ROWS, ">f2"),
        np.array(ROWS, float, order="F"),
        np.array([["3/2", "-2"], ["0.25", "300"]]),
    ],
    ids=repr,
)
def test_each_way_of_saving_gives_the_same_rows(saved, content):
    assert rows_of(saved(content)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n,\n", "empty"),
        ("x,y", "line 1: .* no numbers follow"),
        ("1,500;2", "line 1, cell 1: in '1,500' .* thousands"),
        ("1.500;2", "line 1, cell 1: in '1.500' .* thousands"),
        ('"0,5",1.500', "line 1, cell 2: in '1.500' .* thousands"),
        ("1,5,2,5", "line 1: .* decimal commas"),
        ("0,1.5,2\n1,3,4", "line 1: .* index column"),
        (",x\n0,5\n1,6", "line 2: the model's width is 2"),
        ("id,x,y\n7,1,2", "line 2: .* look like an index"),
        ("0,1\n0.5,2.0", "line 1: .* a header or a row"),
        ("x,z\n1,2", "line 1: .* only some"),
        ("My rows\n1,2", "line 1: .* neither numbers nor a name"),
        ("l,2\n1,2", "line 1, cell 1: .*'l'"),
        ("NaN,NaN\n1,2", "line 1, cell 1: .*'NaN'"),
        ("#N/A,#N/A\n1,2", "line 1, cell 1: .*'#N/A'"),
        ("sqr(2),sqr(3)\n1,2", "line 1, cell 1"),
        ("true,false\n1,2", "line 1, cell 1: .*'true'"),
        (",2\n1,2", "line 1, cell 1: it is empty"),
        ("1,2\n\n,4", "line 3, cell 1: it is empty"),
        ("1,2\n3,", "line 2: the model's width"),
        ("1,2/3/2024", "a date"),
        ("1,(5)", "a negative number"),
        ("1,5 -2", "two numbers"),
        ('1,"2', "line 1: cannot cut"),
        (b"1,2\n\xb5,3", "line 2: the byte 0xb5"),
        (b"PK\x03\x04", "archive"),
        ("[[1, true]]", r"input\[0\]\[1\]: .*True"),
        (np.array([[1, np.nan]]), r"input\[0\]\[1\]: nan"),
        (np.array([[True, False]]), "True"),
        (np.array([[1, None]]), "pickled"),
        (np.array([[1j, 2]]), "complex"),
        (np.zeros((1, 2, 2)), "shape"),
    ],
    ids=repr,
)
def test_a_doubtful_file_is_refused_with_its_place(saved, content, message):
    with pytest.raises(xf.InputError, match=f"data: .*({message})"):
        rows_of(saved(content))


def test_a_first_row_that_could_be_a_header_is_never_dropped(saved):
    assert rows_of(saved("0,1\n0,0\n2.5,0")) == [[0, 1], [0, 0], [Fraction(5, 2), 0]]
    assert rows_of(saved("sqrt(4),ln(1)\n1,2")) == [[2, 0], [1, 2]]
    with pytest.raises(xf.InputError, match="a header or a row"):
        rows_of(saved("0,1,2\n5,6,7"), x=3)


def test_a_coordinate_may_be_named_like_an_index(saved):
    assert rows_of(saved("index,y\n0,5\n1,6"), index=1, y=1) == [[0, 5], [1, 6]]


def test_text_is_decimal_and_an_array_is_binary(saved):
    assert rows_of(saved("0.02"), x=1) == [[Fraction(1, 50)]]
    ((stored,),) = rows_of(saved(np.array([[0.02]], np.float32)), x=1)
    assert stored * 50 - 1 == Fraction(-3, 2**27)


@pytest.mark.parametrize("content", [CLEAN, "[[1.5, -2], [0.25, 300]]"])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert rows_of("-") == ROWS


@pytest.mark.parametrize("shape", [(10**12, 2), (10**12, 0), (-1, -2), (1, 1)])
def test_an_arrays_header_is_not_believed(saved, shape):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream := io.BytesIO(), header)
    with pytest.raises(xf.InputError, match="shape"):
        rows_of(saved(stream.getvalue() + bytes(16)))


@pytest.mark.parametrize(
    "content", [',"x";y\n0,1.5,2', np.eye(2), np.array([["1", "2"]])], ids=repr
)
def test_a_damaged_file_raises_nothing_but_input_errors(saved, content):
    with open(saved(content), "rb") as file:
        whole, chance = file.read(), random.Random(0)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice(b"\0\n\"'(),;-09OSUV[{\xff")
        with suppress(xf.InputError):
            rows_of(saved(bytes(damaged)))


@pytest.mark.parametrize("first", ["½,¼", "π,e", "N.A.,n.a.", "NaT,missing"])
def test_a_row_of_odd_numbers_is_not_dropped_as_a_header(tmp_path, first):
    (tmp_path / "rows.csv").write_text(f"{first}\n1,2\n", encoding="utf-8")
    with pytest.raises(xf.InputError, match="line 1"):
        rows_of(str(tmp_path / "rows.csv"))


def test_a_header_with_units_still_orders_the_columns(tmp_path):
    (tmp_path / "rows.csv").write_text("y (m),x (m)\n-2,1.5\n300,0.25\n")
    assert rows_of(str(tmp_path / "rows.csv")) == ROWS


def test_the_floats_of_an_array_are_their_binary_values():
    net = xf.Network()
    net.coords(x=1)
    assert xf.run(net, np.float32([[0.02]])).output["x"][0] * 50 - 1 == Fraction(-3, 2**27)
