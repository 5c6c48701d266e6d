"""A proof checker for Transformer constructions. The names in `__all__` are its public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exactformer.approximation.approximate import Approximation, approximate
    from exactformer.arithmetic.functions import circle
    from exactformer.arithmetic.real import Real
    from exactformer.bits.precision import Precision, precision
    from exactformer.budget import Budget
    from exactformer.claims.boxes import box
    from exactformer.claims.check import check
    from exactformer.claims.conditions import eq, evaluate, ge, gt, le, lt, ne
    from exactformer.claims.domains import functions, permutations, sequences
    from exactformer.claims.parameters import Integer, Rational
    from exactformer.claims.proof import Claim, Proof
    from exactformer.claims.results import Result
    from exactformer.claims.statements import Statement, distinct, forall, lookup
    from exactformer.claims.theorems import each, theorem
    from exactformer.engine.run import NoAnswer, Run, run
    from exactformer.errors import InputError, Undecided
    from exactformer.formats.pytorch import from_torch
    from exactformer.formats.reader import load
    from exactformer.formats.torch_export import to_torch
    from exactformer.formats.tracr_live import from_tracr
    from exactformer.formats.writer import save
    from exactformer.model.forms import Form, relu, sweep
    from exactformer.model.model import Model
    from exactformer.model.network import Head, Network

__version__ = "0.2.0"
__all__ = [
    "Approximation", "Budget", "Claim", "Form", "Head", "InputError", "Integer", "Model", "Network",
    "NoAnswer", "Precision", "Proof", "Rational", "Real", "Result", "Run", "Statement", "Undecided",
    "approximate", "box", "check", "circle", "distinct", "each", "eq", "evaluate", "forall",
    "from_torch", "from_tracr", "functions", "ge", "gt", "le", "load", "lookup", "lt", "ne",
    "permutations", "precision", "relu", "run", "save", "sequences", "sweep", "theorem", "to_torch",
]  # fmt: skip

# Each name is imported on first use, so that `exactformer --help` waits for no numeric library.
_HOMES = {
    "approximation.approximate": "Approximation approximate",
    "arithmetic.functions": "circle",
    "arithmetic.real": "Real",
    "bits.precision": "Precision precision",
    "budget": "Budget",
    "claims.boxes": "box",
    "claims.check": "check",
    "claims.conditions": "eq evaluate ge gt le lt ne",
    "claims.domains": "functions permutations sequences",
    "claims.parameters": "Integer Rational",
    "claims.proof": "Claim Proof",
    "claims.results": "Result",
    "claims.statements": "Statement distinct forall lookup",
    "claims.theorems": "each theorem",
    "engine.run": "NoAnswer Run run",
    "errors": "InputError Undecided",
    "formats.pytorch": "from_torch",
    "formats.reader": "load",
    "formats.torch_export": "to_torch",
    "formats.tracr_live": "from_tracr",
    "formats.writer": "save",
    "model.forms": "Form relu sweep",
    "model.model": "Model",
    "model.network": "Head Network",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
