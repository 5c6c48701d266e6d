"""Small parts of which constructions are made, after The Transformer Cookbook (Yang et al.)."""

from fractions import Fraction
from typing import Any

from sympy import Eq, Implies, Max, Min, Ne, symbols

import exactformer as xf
from exactformer.proofs.languages.construction import proof

x, y, p, u, z, low, high = symbols("x y p u z low high")
X, a, j = symbols("X a j", integer=True)


def extremes(sign: int = 1) -> xf.Network:
    net = xf.Network()
    first, second, least, greatest = net.coords(x=1, y=1, least=1, greatest=1)
    own = xf.relu(first) - xf.relu(-first)  # A layer adds only units, and these two make x.
    update = {least: own - sign * xf.relu(first - second), greatest: own + xf.relu(second - first)}
    net.feedforward("extremes", add=update)
    return net


@proof.claim(extremes)
def minimum_and_maximum() -> xf.Statement:
    """x − R(x − y) is the minimum, and x + R(y − x) is the maximum."""
    return xf.theorem(
        input=[[x, y, 0, 0]],
        reads=lambda run: {low: run.output["least"][0], high: run.output["greatest"][0]},
        shows=[Eq(low, Min(x, y)), Eq(high, Max(x, y))],
    )


minimum_and_maximum.broken_by(sign=-1)


def _output(run: xf.Run) -> dict[Any, Any]:
    return {z: run.output["out"][0]}


def switch(swapped: bool = False) -> xf.Network:
    net = xf.Network()
    test, then, otherwise, out = net.coords(p=1, x=1, y=1, out=1)
    then, otherwise = (otherwise, then) if swapped else (then, otherwise)
    net.feedforward("switch", add={out: xf.relu(test - 1 + then) + xf.relu(otherwise - test)})
    return net


@proof.claim(switch)
def conditional() -> xf.Statement:
    """For p in {0, 1} and x, y in [0, 1], R(p − 1 + x) + R(y − p) is x if p, and else y."""
    return xf.theorem(
        given=[Eq(p, 0) | Eq(p, 1), x >= 0, x <= 1, y >= 0, y <= 1],
        input=[[p, x, y, 0]],
        reads=_output,
        shows=[Implies(Eq(p, 1), Eq(z, x)), Implies(Eq(p, 0), Eq(z, y))],
    )


conditional.broken_by(swapped=True)


def sign_test(shift: int = 0) -> xf.Network:
    net = xf.Network()
    share, unit, out = net.coords(share=1, unit=1, out=1)
    below = shift * unit - share
    net.feedforward("test", add={out: xf.relu(unit) / 2 + xf.relu(below - unit) - xf.relu(below)})
    return net


@proof.claim(sign_test)
def comparison() -> xf.Statement:
    """From X·u and u > 0, as a uniform head gives them, three units tell whether the integer X is
    at least 0: they give u/2 if it is, and −u/2 if not."""
    return xf.theorem(
        given=u > 0,
        input=[[X * u, u, 0]],
        reads=_output,
        shows=[Implies(X >= 0, Eq(z, u / 2)), Implies(X < 0, Eq(z, -u / 2))],
    )


comparison.broken_by(shift=1)


def three_gelus(factor: str = "sqrt(pi/2)") -> xf.Network:
    net = xf.Network()
    first, second, out = net.coords(x=1, y=1, out=1)
    both, one, other = (each.activate("gelu") for each in (first + second, first, second))
    net.feedforward("product", add={out: (both - one - other) * xf.Real(factor)})
    return net


@proof.claim(three_gelus, defaults={"n": 5})
def product_by_gelu(n: int) -> xf.Statement:
    """√(π/2)·(G(x + y) − G(x) − G(y)) is within 1.2·10⁻⁴ of xy, on a grid in [−1/10, 1/10]².

    The grid has 2n + 1 points a side. Nothing is claimed between them.
    """
    side = [Fraction(k, 10 * n) for k in range(-n, n + 1)]
    return xf.forall(
        x=side,
        y=side,
        input=lambda x, y: [[x, y, 0]],
        holds=lambda run, x, y: xf.le(abs(run.output["out"][0] - x * y), Fraction(12, 10**5)),
    )


product_by_gelu.broken_by(factor="sqrt(pi/8)")


def hashes(gain: Any = 1) -> xf.Network:
    net = xf.Network()
    hashed, out = net.coords(hashed=4, out=1)
    net.norm("hash", kind="layer", epsilon=0, on=hashed, gain=[gain] * 4)
    net.attend("match", query=hashed, key=hashed, add={out: 1}, scoring="average-hardmax")
    return net


@proof.claim(hashes)
def layer_norm_hash(n: int) -> xf.Statement:
    """A layer norm multiplies (a, 1, −a, −1) by √(2/(a² + 1)). Two such hashes score 4 if they are
    equal, and less if not. Here a and b are the integers from −n to n."""

    def holds(run: xf.Run, a: int, b: int) -> Any:
        factor, score = xf.Real(Fraction(2, a * a + 1)).sqrt(), run["match"].scores(0)[1]
        yield xf.eq(run["hash"]["hashed"][0], [factor * each for each in (a, 1, -a, -1)])
        yield xf.eq(score, 4) if a == b else xf.lt(score, 4)

    return xf.forall(
        a=range(-n, n + 1),
        b=range(-n, n + 1),
        input=lambda a, b: [[each, 1, -each, -1, 0] for each in (a, b)],
        holds=holds,
    )


layer_norm_hash.broken_by(gain=Fraction(1, 2))


@proof.claim()
def lookup_by_position(gap: int = 1) -> xf.Statement:
    """Against the keys (j, j²), the query (2a, −1) scores a² at j = a, and at least 1 less at any
    other integer."""
    return xf.theorem(given=Ne(j, a), shows=2 * a * j - j**2 <= a**2 - gap)


lookup_by_position.broken_by(gap=2)


def tilted_heads(tilt: int = 1) -> xf.Network:
    net = xf.Network()
    score, out = net.coords(score=1, out=1)
    heads = (
        xf.Head(query=1, key=score, add={out: score}, score_bias=f"{sign * tilt}/(j + 1)")
        for sign in (1, -1)
    )
    net.attend("tilted", *heads, scoring="average-hardmax")
    return net


@proof.claim(tilted_heads, defaults={"n": 5})
def tie_breaking(n: int) -> xf.Statement:
    """If different scores are 1 apart, adding ±1/(j + 1) makes an averaging head take only the
    leftmost or the rightmost best row. Here there are n scores, each 0, 1 or 2."""

    def holds(run: xf.Run, scores: tuple[int, ...]) -> Any:
        best = [row for row, score in enumerate(scores) if score == max(scores)]
        taken = [run["tilted"].attends(0, head=head) for head in (0, 1)]
        return xf.eq(taken, [{best[0]}, {best[-1]}])

    return xf.forall(
        scores=xf.sequences(range(3), n), input=lambda scores: [[s, 0] for s in scores], holds=holds
    )


tie_breaking.broken_by(tilt=2)


def sharp_softmax(multiple: int = 8) -> xf.Network:
    net = xf.Network()
    score, out = net.coords(score=1, out=1)
    scale = f"ln({multiple}*n)"
    net.attend("sharp", query=1, key=score, add={out: score}, scoring="softmax", scale=scale)
    return net


@proof.claim(sharp_softmax, defaults={"n": 32})
def softmax_for_hardmax(n: int) -> xf.Statement:
    """With N rows, a gap of 1 and the scale ln 8N, softmax gives the best row all but 1/8 of the
    weight. Here N is 1 to n, and all the other rows are just the gap below, which is the worst."""
    return xf.forall(
        rows=range(1, n + 1),
        input=lambda rows: [[1, 0]] + [[0, 0]] * (rows - 1),
        holds=lambda run, rows: xf.le(1 - run["sharp"].weights(0)[0], Fraction(1, 8)),
    )


softmax_for_hardmax.broken_by(multiple=4)
