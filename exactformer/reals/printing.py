"""Sums of terms as text: in full, or to be read."""

from flint import fmpq, fmpz

from exactformer.errors import InputError
from exactformer.reals.signs import balls_around, rational_value
from exactformer.reals.terms import Atom, Basis, Terms, has_atoms

_SHAPES = {"pi": "pi", "sum": "({})", "product": "({})*({})", "inverse": "(1/({}))"}
_SHAPES |= {name: name + "({})" for name in ("sqrt", "cos", "exp", "ln", "erf", "tanh")}


def full_text(terms: Terms) -> str:
    """Text that is parsed back as the same number."""
    texts = sorted((_term_text(basis, c) for basis, c in terms.items()), key=lambda t: t[0] == "-")
    return " + ".join(texts).replace("+ -", "- ") or "0"


def _term_text(basis: Basis, coefficient: fmpq) -> str:
    p, q, r, atom = basis
    factors = []
    if p:
        angle = fmpq(2 * p, q)
        factors.append(f"cos({'' if angle.p == 1 else f'{angle.p}*'}pi/{angle.q})")
    if r > 1:
        factors.append(f"sqrt({fmpz(r)})")
    if atom:
        factors.append(_atom_text(atom))
    if abs(coefficient.p) != 1 or not factors:
        factors.insert(0, str(abs(coefficient.p)))
    below = "" if coefficient.q == 1 else f"/{coefficient.q}"
    return ("-" if coefficient < 0 else "") + "*".join(factors) + below


def _atom_text(atom: Atom) -> str:
    if atom.function not in _SHAPES:
        raise InputError("a number that is known only by a ball around it has no formula")
    return _SHAPES[atom.function].format(*map(full_text, atom.arguments))


def readable(x: Terms) -> str:
    """A rational in full, a short closed form, or else the leading digits."""
    if (value := rational_value(x)) is not None:
        return str(value)
    if len(x) <= 2 and not has_atoms(x) and len(text := full_text(x)) <= 40:
        return text
    for ball in balls_around(x):
        if ball.rel_accuracy_bits() >= 40:
            return f"≈{ball.str(10, radius=False)}"
    return str(ball.str(10))


def short_text(x: Terms) -> str:
    """For a message."""
    return text if len(text := readable(x)) <= 60 else text[:59] + "…"


def decimal_bounds(x: Terms, digits: int = 30) -> tuple[str, str]:
    """Decimals below and above x that agree to `digits` digits, if the budget of bits allows."""
    for ball in balls_around(x, 4 * digits + 16):
        if ball.rel_accuracy_bits() >= 3.33 * digits + 8:
            break
    if not ball.is_finite():
        return "-inf", "inf"
    middle, radius, exponent = ball.mid_rad_10exp(digits)
    return _decimal_text(middle - radius, exponent), _decimal_text(middle + radius, exponent)


def _decimal_text(mantissa: fmpz, exponent: fmpz) -> str:
    sign, digits = "-" if mantissa < 0 else "", str(abs(mantissa))
    magnitude = exponent + len(digits) - 1
    if -5 <= magnitude < len(digits) - 1 and exponent < 0:
        digits = digits.rjust(1 - int(exponent), "0")
        return f"{sign}{digits[: int(exponent)]}.{digits[int(exponent) :]}"
    return f"{sign}{digits[0]}.{digits[1:] or '0'}e{magnitude}"
