"""The process, and its libraries, may not be as they started."""

import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import flint
import gmpy2
import numpy as np
import pytest

import exactformer as xf
from exactformer.arithmetic.rounded import mpfr
from exactformer.reals.machine import floats_are_ieee


def halved(number, arithmetic):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("f", add={y: xf.relu(x) / 2})
    return xf.run(net, [[number, 0]], arithmetic=arithmetic).output["y"][0]


@pytest.fixture
def flushing():
    torch = pytest.importorskip("torch")
    assert floats_are_ieee()
    tiny = np.array([[2.0**-140, 0]], np.float32)
    if not torch.set_flush_denormal(True):
        pytest.skip("this processor cannot flush subnormals")
    yield tiny
    torch.set_flush_denormal(False)


@pytest.mark.parametrize(("arithmetic", "exponent"), [("fp32", 140), ("fp64", 1060)])
def test_subnormals_survive_a_processor_that_flushes(flushing, arithmetic, exponent):
    assert not floats_are_ieee()
    assert halved(Fraction(1, 2**exponent), arithmetic) == Fraction(1, 2 ** (exponent + 1))


def test_a_subnormal_input_is_not_read_as_zero(flushing):
    net = xf.Network()
    net.coords(x=2)
    with pytest.raises(xf.InputError, match="subnormal"):
        xf.run(net, flushing)
    assert xf.run(net, np.eye(2, dtype=np.float32)).output.rows == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    "settings",
    [
        lambda: gmpy2.context(precision=3, round=gmpy2.RoundUp, emax=4, trap_inexact=True),
        lambda: gmpy2.context(trap_erange=True, trap_invalid=True),
        lambda: np.errstate(all="raise"),
        lambda: flint.ctx.workprec(3),
    ],
)
@pytest.mark.parametrize("arithmetic", ["float:80", "bf16", "fixed:70", "e4m3"])
def test_other_libraries_settings_change_nothing(settings, arithmetic):
    number = xf.Real("sqrt(1001)")
    with settings():
        found = halved(number, arithmetic)
    assert found == halved(number + 0, arithmetic) != 0


def test_a_gmpy2_that_divides_in_53_bits_is_refused(monkeypatch):
    monkeypatch.setattr(mpfr, "_DIVIDES_IN_CONTEXT", False)
    with pytest.raises(xf.InputError, match=r"gmpy2>=2\.3"):
        halved(1, "float:80")


def test_threads_do_not_share_a_precision():
    def ordered(j):
        bases = (xf.Real(Fraction(1 + i, 11 + j)) for i in range(60))
        return all((a + Fraction(1, 2 ** (200 * j))).exp() > a.exp() for a in bases)

    interval, before = sys.getswitchinterval(), flint.ctx.prec
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(ordered, range(1, 5)))
    finally:
        sys.setswitchinterval(interval)
    assert flint.ctx.prec == before
