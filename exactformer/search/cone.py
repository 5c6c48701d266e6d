"""Non-negative weights under which some polynomials cancel. Floats choose them; rationals solve."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from exactformer.symbolic.polynomial import Polynomial

TOLERANCE = 1e-10
STALL = 1e-6
MAX_ITERATIONS = 300


def cancelling(columns: Sequence[Polynomial], strict: Sequence[bool]) -> dict[int, fmpq] | None:
    """Positive weights for some columns, a strict one among them, with a weighted sum of 0."""
    useful = [j for j in _cancellable(columns) if strict[j] or columns[j].terms]
    if not any(strict[j] for j in useful):
        return None
    rows = {m: i for i, m in enumerate({m: None for j in useful for m in columns[j].terms})}
    matrix = np.zeros((len(rows) + 1, len(useful)))
    for place, j in enumerate(useful):
        for monomial, c in columns[j].terms.items():
            if c.height_bits() > 400:  # Its square would overflow a float.
                return None
            matrix[rows[monomial], place] = float(c)
    # Neither the scale of a row nor that of a column changes which columns are needed.
    for axis in (0, 1, 0, 1, 0):
        matrix /= np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-300)
    matrix[-1] = [strict[j] for j in useful]
    chosen = [useful[place] for place in _support(matrix / np.linalg.norm(matrix, axis=0))]
    return _solve(chosen, columns, strict) if chosen else None


def _cancellable(columns: Sequence[Polynomial]) -> list[int]:
    """Leave out each column with a term that no remaining column has with the other sign."""
    signs = [[(m, c > 0) for m, c in column.terms.items()] for column in columns]
    counts = Counter(sign for column in signs for sign in column)
    remaining, before = list(range(len(columns))), -1
    while len(remaining) != before:
        before, kept = len(remaining), []
        for j in remaining:
            if all(counts[m, not positive] for m, positive in signs[j]):
                kept.append(j)
            else:
                counts.subtract(signs[j])
        remaining = kept
    return remaining


def _support(matrix: NDArray[Any]) -> list[int]:
    """Lawson and Hanson's least squares over x ≥ 0, for matrix · x = (0, …, 0, 1)."""
    columns = np.ascontiguousarray(matrix.T)
    support: list[int] = []
    weights, error, residual = np.zeros(0), 1.0, _residual(columns[:0], np.zeros(0))
    for _ in range(MAX_ITERATIONS):
        gains = columns @ residual
        gains[support] = 0
        if error < TOLERANCE or gains.max() < STALL * error:
            break
        support, weights = [*support, int(gains.argmax())], np.append(weights, 0)
        while support and not ((best := _least_squares(columns[support])) > 0).all():
            # Go towards the best weights until one of them reaches 0, and drop that column.
            room = np.where(best > 0, np.inf, weights / np.maximum(weights - best, 1e-100))
            weights = np.delete(weights + room.min() * (best - weights), room.argmin())
            del support[room.argmin()]
        if not support:
            break
        weights, residual = best, _residual(columns[support], best)
        earlier, error = error, sqrt(residual @ residual)
        if error >= earlier:
            break
    return support if error < 1e-6 else []


def _least_squares(columns: NDArray[Any]) -> NDArray[Any]:
    """By the normal equations: far faster than an SVD, and accurate enough for a guess."""
    gram = columns @ columns.T
    gram.flat[:: len(gram) + 1] += 1e-15
    try:
        return np.linalg.solve(gram, columns[:, -1])
    except np.linalg.LinAlgError:  # The newest column adds nothing, and 0 has it dropped.
        return np.zeros(len(gram))


def _residual(columns: NDArray[Any], weights: NDArray[Any]) -> NDArray[Any]:
    residual: NDArray[Any] = -(weights @ columns)
    residual[-1] += 1
    return residual


def _solve(
    chosen: Sequence[int], columns: Sequence[Polynomial], strict: Sequence[bool]
) -> dict[int, fmpq] | None:
    monomials = {m: None for j in chosen for m in columns[j].terms}
    rows = [[*(columns[j].terms.get(m, 0) for j in chosen), 0] for m in monomials]
    reduced, rank = fmpq_mat([*rows, [*(int(strict[j]) for j in chosen), 1]]).rref()
    weights = {}
    for i in range(rank):
        pivot = next(place for place in range(len(chosen) + 1) if reduced[i, place])
        if pivot == len(chosen) or reduced[i, len(chosen)] < 0:
            return None
        weights[chosen[pivot]] = reduced[i, len(chosen)]
    return {j: weight for j, weight in weights.items() if weight}
