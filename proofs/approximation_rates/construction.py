"""One head whose score is the first m terms of ρ(u, v) = Σ_k σ_k·φ_k(u)·φ_k(v)."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import exactformer as xf

proof = xf.Proof(
    "approximation-rates",
    "What the rank of a head's score costs (after Jiang and Li, arXiv 2305.18475)",
    m=xf.Integer(min=1, max=3, default=1),
    alpha=xf.Integer(min=1, max=2, default=2),
    tau=xf.Integer(min=2, max=16, default=3),
    epsilon=xf.Rational(
        default="1/100", where=lambda x: 0 < x <= 1, allowed="a rational number in (0, 1]"
    ),
)


@dataclass(frozen=True)
class Target:
    """Position s takes its token from a set I_s of measure 1/τ, on which f and each φ_k are
    constant. So the token s stands for all of I_s, and an integral is a finite sum."""

    sigma: Sequence[Fraction]
    phi: Sequence[Sequence[int]]
    """Orthonormal, and at most 1 in size."""
    f: Sequence[Any]

    @property
    def tokens(self) -> list[int]:
        return list(range(len(self.f)))

    def head(self, terms: slice = slice(None)) -> xf.Network:
        """The query has a coordinate for each term that is kept, and there is no residual."""
        sigma, phi = self.sigma[terms], self.phi[terms]
        net = xf.Network()
        query, key, f = net.coords(query=len(sigma), key=len(sigma), f=1)
        net.embed(
            {
                s: {
                    query: [x * y for x, y in zip(sigma, column, strict=True)],
                    key: column,
                    f: value,
                }
                for s, (value, *column) in enumerate(zip(self.f, *phi, strict=True))
            }
        )
        net.attend("head", query=query, key=key, add={f: f}, scoring="softmax", residual=False)
        return net


def tanh(x: Any) -> xf.Real:
    return xf.Real(1 - 2 / (xf.Real(2 * x).exp() + 1))
