"""The range of a head's result in each cell, as a box whose axes may be turned to fit it."""

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.methods.bounds.averages import Averages
from exactformer.methods.bounds.forms import Symbols


class Box:
    """A head's result as centre + axes · coordinates, with a symbol for each coordinate."""

    def __init__(self, symbols: Symbols, averages: Averages, turned: bool) -> None:
        numbers, terms = symbols.numbers, averages.terms
        self._numbers, self._averages, self.columns = numbers, averages, terms.columns
        values, radii = (np.moveaxis(x, -1, 0) for x in numbers.parts(terms.values))
        width = len(values)
        centre = (averages.typical_shares * values).sum(axis=(-2, -1), keepdims=True)
        offsets = (values - centre).reshape(len(centre), width, -1)
        axes = numbers.floats(_principal_axes(averages, offsets) if turned else np.eye(width)[None])
        # Any axes and coordinates will do, since what they miss of a value is added to the error.
        along = axes.mT @ offsets
        sizes = np.abs(offsets) + np.abs(axes) @ np.abs(along)
        missed = np.abs(offsets - axes @ along) + numbers.error(width + 2) * sizes
        shape = (len(centre), *values.shape)
        along = along.reshape(shape)
        missed = numbers.above(missed.reshape(shape) + radii, width + 6)
        bounds, self.extremes = averages.at_most(np.concatenate([-along, along], axis=1))
        box = symbols.between(-bounds[:, :width].T, bounds[:, width:].T)
        self._scaled = (along - box.centre.T[..., None, None]) / box.error.T[..., None, None]
        """Each symbol is the average of these."""
        self.symbols = slice(symbols.count, symbols.count + width)
        axes = np.broadcast_to(axes, (len(centre), width, width)).transpose(1, 2, 0)
        each = box.named(always=True).moved(lambda x: x[..., None, :, :]).scaled(axes).total()
        offset = symbols.around(centre[..., 0, 0].T, averages.crudely_at_most(missed).T)
        self.result = each.moved(lambda x: x[..., 0, :]) + offset

    def least_along(self, terms: Array) -> tuple[Array, Indices]:
        """Of Σ terms[s] · ε_s, by rival and then by cell."""
        weights, scaled = -terms.T, self._scaled.reshape(*self._scaled.shape[:2], -1)
        error = self._numbers.error(len(terms) + 4) * (np.abs(weights) @ np.abs(scaled))
        values = self._numbers.above(weights @ scaled + self._numbers.above(error, len(terms) + 2))
        values = values.reshape(*weights.shape[:2], *self._scaled.shape[2:])
        most, path = self._averages.at_most(values)
        return -most.T, path

    def influence(self, terms: Array) -> Array:
        """How far the token of each term can move the symbols, which count by their `terms`."""
        averages, sizes = self._averages, np.abs(terms.astype(float)).T
        weights = averages.heaviest.astype(float)
        shares = weights / weights.max(axis=-1).sum(axis=-1)[..., None, None]
        moves = shares * self._scaled.astype(float)
        reach = np.where(averages.possible, moves, -np.inf).max(axis=-1)
        reach -= np.where(averages.possible, moves, np.inf).min(axis=-1)
        return np.asarray(np.nan_to_num(((sizes + 1e-9)[..., None] * reach).sum(axis=1)))


def _principal_axes(averages: Averages, offsets: Array) -> Array:
    weights = averages.heaviest.astype(float).reshape(len(offsets), 1, -1)
    spread = offsets.astype(float) * np.sqrt(weights)
    spread = np.nan_to_num(spread / np.abs(spread).max(axis=(1, 2), keepdims=True))
    return np.asarray(np.linalg.eigh(spread @ spread.mT)[1])
