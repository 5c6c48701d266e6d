"""Attention layers that move a row's id by the ids that it reads.

A head with the key `id` and the query `id − θ` scores row j by id_j · (id − θ). So a hardmax takes
the largest id that the row reads if its own is above θ, and the smallest if its own is below.
"""

from typing import Any

from exactformer.model.builder.forms import Form
from exactformer.model.builder.heads import Head
from exactformer.model.builder.network import Network
from exactformer.reals.real import Real


def selective_shift(
    net: Network,
    name: str,
    *,
    id: Form,
    into: Form,
    gain: Any,
    between: tuple[Any, Any],
    scoring: str = "average-hardmax",
    scale: Any = 1,
    pattern: Any = "full",
) -> None:
    """If a row's id is strictly `between` two ends, add gain · (largest − smallest id it reads).

    There is a head for each end, and their gains are opposite. Outside the ends they take the same
    row, and cancel. At an end one head ties, so keep the ids off them. The ends may hold a `sweep`.
    """
    low, high = between
    heads = _head(id, into, gain, low), _head(id, into, -Real(gain), high)
    net.attend(name, *heads, scoring=scoring, scale=scale, pattern=pattern)


def all_max_shift(
    net: Network,
    name: str,
    *,
    id: Form,
    into: Form,
    gain: Any,
    scoring: str = "average-hardmax",
    scale: Any = 1,
    pattern: Any = "full",
) -> None:
    """If a row's id is positive, add gain · (largest id it reads); if negative, the smallest."""
    net.attend(name, _head(id, into, gain, 0), scoring=scoring, scale=scale, pattern=pattern)


def _head(id: Form, into: Form, gain: Any, threshold: Any) -> Head:
    return Head(query=id - threshold, key=id, add={into: id}, gain=gain)
