"""Settling an `xf.lookup` without running its nⁿ·n!·n inputs. Each file is one argument."""

from exactformer.methods.reduction.hardmax import Reduction
from exactformer.methods.reduction.method import REDUCTION, reduction_of
from exactformer.methods.reduction.premises import PremiseFails

__all__ = ["REDUCTION", "PremiseFails", "Reduction", "reduction_of"]
