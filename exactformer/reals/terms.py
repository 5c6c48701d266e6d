"""Real numbers as sparse sums  Σ c · cos(2πp/q) · √r · atom,  with rational c.

Products of cosines and of roots are expanded, so such sums form a ring in which most cancellations
are visible at once. An atom is any other real, such as exp(1/3). It is known by its expression and
by balls around it, which it refines on demand.

Equal sums are equal numbers. The converse is the job of `cyclotomic`.
"""

from collections.abc import Callable, Hashable
from functools import lru_cache
from math import gcd
from typing import TypeAlias
from weakref import WeakValueDictionary

from flint import arb, ctx, fmpq, fmpz

from exactformer.reals.machine import working_precision
from exactformer.reals.work import TERM, charge, is_metered

Basis: TypeAlias = tuple[int, int, int, "Atom | None"]
"""(p, q, r, atom), with p/q in lowest terms in [0, 1/4), and r square-free."""
Terms: TypeAlias = dict[Basis, fmpq]
"""No coefficient is zero, and a sum is never changed once it is built."""

UNIT: Basis = (0, 1, 1, None)
HALF = fmpq(1, 2)
# GMP aborts the process when memory runs out, so sizes are bounded before a number is built.
MAX_BITS = 1 << 24

# Past these sizes a sum or a product becomes one atom, which bounds the cost of an operation.
MAX_ATOMS_IN_SUM = 32
MAX_PRODUCTS = 1 << 14

_BALL_FUNCTIONS: dict[str, Callable[..., arb]] = {
    "pi": arb.pi,
    "sqrt": arb.sqrt,
    "exp": arb.exp,
    "ln": arb.log,
    "cos": arb.cos,
    "erf": arb.erf,
    "tanh": arb.tanh,
    "relu": lambda x: x.max(arb(0)),
    "sum": lambda x: x,
    "product": lambda x, y: x * y,
    "inverse": lambda x: 1 / x,
}


class Atom:
    """A function of sums. Equal expressions are one object, so that they cancel."""

    __slots__ = ("__weakref__", "arguments", "ball", "bits", "function", "is_deferred")

    def __init__(self, function: str, arguments: tuple[Terms, ...]) -> None:
        self.function = function
        self.arguments = arguments
        self.ball = arb.nan()
        self.bits: float = 0
        self.is_deferred = any(map(has_deferred, arguments))
        """Whether it is, or holds, a `Deferred`."""

    def ball_at(self, bits: int) -> arb:
        return _BALL_FUNCTIONS[self.function](*map(_evaluate, self.arguments))


class Deferred(Atom):
    """A number whose expression is costly, and is made only if balls around it do not suffice."""

    __slots__ = ("_refine", "expression")

    def __init__(
        self, ball: arb, bits: int, refine: Callable[[int], arb], expression: Callable[[], Terms]
    ) -> None:
        super().__init__("deferred", ())
        self.ball, self.bits, self.is_deferred = ball, bits, True
        self._refine, self.expression = refine, expression

    def ball_at(self, bits: int) -> arb:
        return self._refine(bits)


_atoms: WeakValueDictionary[Hashable, Atom] = WeakValueDictionary()


def key(terms: Terms) -> Hashable:
    # Hashing an fmpq is ten times slower than hashing its two parts.
    return frozenset([(basis, c.p, c.q) for basis, c in terms.items()])


def atom(function: str, *arguments: Terms) -> Terms:
    if is_metered():
        charge(sum(map(size, arguments)))
    # The only function of two arguments is the product, in which their order is immaterial.
    expression = (function, frozenset(map(key, arguments)))
    found = _atoms.get(expression) or _atoms.setdefault(expression, Atom(function, arguments))
    return {(0, 1, 1, found): fmpq(1)}


def somewhere_in(ball: arb) -> Terms:
    """A number of which nothing is known but that it lies in `ball`."""
    unknown = Atom("ball", ())
    unknown.ball, unknown.bits = ball, float("inf")
    return {(0, 1, 1, unknown): fmpq(1)}


def has_atoms(terms: Terms) -> bool:
    return any(basis[3] for basis in terms)


def has_deferred(terms: Terms) -> bool:
    return any(x and x.is_deferred for _, _, _, x in terms)


def size(terms: Terms) -> int:
    """The work of handling each term once."""
    return sum(TERM + c.height_bits() + (q * r).bit_length() for (_, q, r, _), c in terms.items())


def cosine(p: int, q: int) -> Terms:
    """cos(2πp/q), folded into the first quadrant."""
    p = min(p % q, -p % q)
    sign = fmpq(1)
    if 4 * p > q:
        p, q, sign = q - 2 * p, 2 * q, -sign
    if 4 * p == q:
        return {}
    if 6 * p == q:
        return {UNIT: sign * HALF}
    common = gcd(p, q)
    return {(p // common, q // common, 1, None): sign}


def constant(value: fmpq | fmpz | int) -> Terms:
    return {UNIT: fmpq(value)} if value else {}


def subtract(left: Terms, right: Terms) -> Terms:
    return add(left, scale(right, fmpq(-1)))


def scale(terms: Terms, factor: fmpq) -> Terms:
    return {basis: c * factor for basis, c in terms.items()} if factor else {}


def add(left: Terms, right: Terms) -> Terms:
    if not left or not right:
        return left or right
    total = dict(left)
    for basis, c in right.items():
        _accumulate(total, basis, c)
    if len(total) > MAX_ATOMS_IN_SUM and sum(bool(b[3]) for b in total) > MAX_ATOMS_IN_SUM:
        return atom("sum", total)
    return total


def multiply(left: Terms, right: Terms) -> Terms:
    for one, other in ((left, right), (right, left)):
        if len(one) < 2 and one.keys() <= {UNIT}:
            return scale(other, one.get(UNIT, fmpq()))
    if (has_atoms(left) and has_atoms(right)) or len(left) * len(right) > MAX_PRODUCTS:
        return atom("product", left, right)
    if is_metered():
        charge(2 * (len(left) * size(right) + len(right) * size(left)))
    product: Terms = {}
    for (p, q, r, x), a in left.items():
        for (s, t, u, y), b in right.items():
            square = gcd(r, u)
            coefficient, radicand = a * b * square, r * u // square**2
            for (v, w, _, _), c in _cosine_product(p, q, s, t).items():
                _accumulate(product, (v, w, radicand, x or y), coefficient * c)
    return product


@lru_cache(maxsize=1 << 16)
def _cosine_product(p: int, q: int, s: int, t: int) -> Terms:
    """cos a · cos b = (cos(a + b) + cos(a − b)) / 2."""
    return scale(add(cosine(p * t + s * q, q * t), cosine(p * t - s * q, q * t)), HALF)


def _accumulate(total: Terms, basis: Basis, coefficient: fmpq) -> None:
    earlier = total.get(basis)
    if earlier is None:
        total[basis] = coefficient
    elif combined := earlier + coefficient:
        total[basis] = combined
    else:
        del total[basis]


def enclose(terms: Terms, bits: int) -> arb:
    """A ball that holds the sum, computed at `bits` of working precision. It may be infinite."""
    with working_precision(bits):
        # An explicit stack, as the atoms of a deep network nest past Python's recursion limit.
        pending = _coarse_atoms(terms, bits)
        while pending:
            top = pending[-1]
            if top.bits >= bits:
                pending.pop()
            elif inner := [x for argument in top.arguments for x in _coarse_atoms(argument, bits)]:
                pending += inner
            else:
                top.ball, top.bits = top.ball_at(bits), bits
        return _evaluate(terms)


def _coarse_atoms(terms: Terms, bits: int) -> list[Atom]:
    return [x for _, _, _, x in terms if x and x.bits < bits]


def _evaluate(terms: Terms) -> arb:
    if is_metered():
        charge(size(terms) + len(terms) * ctx.prec)
    total = arb(0)
    for (p, q, r, x), coefficient in terms.items():
        term = arb(coefficient)
        if p:
            term *= arb.cos_pi_fmpq(fmpq(2 * p, q))
        if r > 1:
            term *= arb(r).sqrt()
        if x:
            term *= x.ball
        total += term
    return total
