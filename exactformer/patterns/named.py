"""The patterns of the literature, on the tokens 0, …, n − 1."""

import random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError, brief
from exactformer.patterns.mask import MAX_TOKENS, Mask, Matrix, require_length


def full(n: int) -> Mask:
    """Every token reads every token."""
    i, j = _places(n)
    return Mask((i >= 0) & (j >= 0))


def causal(n: int) -> Mask:
    """A token reads itself and all before it."""
    i, j = _places(n)
    return Mask(j <= i)


def ring(n: int) -> Mask:
    """A token reads itself and the one before it, and the first reads the last."""
    i, j = _places(n)
    return Mask((j == i) | (j == (i - 1) % n))


def window(n: int, w: int = 1) -> Mask:
    """A token reads itself and w tokens on each side."""
    return longformer(n, w, 0)


def longformer(n: int, w: int = 1, g: int = 1) -> Mask:
    """A window, and the first g tokens read all and are read by all."""
    i, j = _places(n)
    _require(0, w=w, g=g)
    return Mask(_band(i, j, w, w) | (i < g) | (j < g))


def bigbird(n: int, w: int = 1, g: int = 2, r: int = 3, block: int = 1, seed: int = 0) -> Mask:
    """Longformer on blocks of tokens, where each block also reads r others, drawn at random."""
    _places(n)
    _require(0, r=r)
    _require(1, block=block)
    if type(seed) is not int:
        raise InputError(f"seed is an integer, not {brief(seed)}")
    blocks, draw = longformer(-(-n // block), w, g).matrix.copy(), random.Random(seed)
    for row in blocks:
        unread = np.flatnonzero(~row)
        row[unread[draw.sample(range(len(unread)), min(r, len(unread)))]] = True
    owner = np.arange(n) // block
    return Mask(blocks[owner][:, owner])


def star(n: int, w: int = 1) -> Mask:
    """The last token reads all and is read by all. The others have a window that wraps around."""
    i, j = _places(n)
    _require(0, w=w)
    around = (j <= i + w - (n - 1)) | (j >= i - w + (n - 1))
    return Mask(_band(i, j, w, w) | around | (i == n - 1) | (j == n - 1))


def strided(n: int, w: int = 4) -> tuple[Mask, Mask]:
    """A cycle: a window of ⌈w/2⌉ tokens before and ⌊w/2⌋ after, then every w-th token."""
    i, j = _places(n)
    _require(1, w=w)
    return Mask(_band(i, j, (w + 1) // 2, w // 2)), Mask(i % w == j % w)


def fixed(n: int, w: int = 4) -> tuple[Mask, Mask]:
    """A cycle: a token's own block of w, then itself and the last token of each whole block."""
    i, j = _places(n)
    _require(1, w=w)
    return Mask(i // w == j // w), Mask((i == j) | (j % w == w - 1))


def _places(n: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The reader i as a column and the token read j as a row, to be broadcast together."""
    if type(n) is not int:
        raise InputError(f"n is an integer, not {brief(n)}")
    require_length(n)
    return np.arange(n)[:, None], np.arange(n)[None, :]


def _band(i: NDArray[Any], j: NDArray[Any], before: int, after: int) -> Matrix:
    return np.asarray((i - before <= j) & (j <= i + after))


def _require(least: int, **values: Any) -> None:
    for name, value in values.items():
        if type(value) is not int or not least <= value <= MAX_TOKENS:
            raise InputError(
                f"{name} is an integer from {least} to {MAX_TOKENS:,}, not {brief(value)}"
            )
