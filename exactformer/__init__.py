"""A proof checker for Transformer constructions. The names in `__all__` are its public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactformer.displayed import Displayed

if TYPE_CHECKING:
    from exactformer.approximation.approximate import Approximation, approximate
    from exactformer.bits.precision import precision
    from exactformer.bits.results import Precision
    from exactformer.budget import Budget
    from exactformer.checking.check import check
    from exactformer.checking.result import Result
    from exactformer.claims.boxes import box
    from exactformer.claims.citing import cite
    from exactformer.claims.conditions import eq, evaluate, ge, gt, le, lt, ne
    from exactformer.claims.domains import functions, permutations, sequences
    from exactformer.claims.generation import generates, transducer
    from exactformer.claims.languages.counters import count, counters
    from exactformer.claims.languages.references import automaton
    from exactformer.claims.languages.statement import every_length
    from exactformer.claims.parameters import Integer, Rational
    from exactformer.claims.proof import Claim, Proof
    from exactformer.claims.statements import Statement, distinct, forall, lookup
    from exactformer.claims.theorems import each, theorem
    from exactformer.engine.batches import run
    from exactformer.engine.decoding import generate
    from exactformer.engine.run import NoAnswer, Run
    from exactformer.errors import InputError, Undecided
    from exactformer.formats.model_file.reader import load
    from exactformer.formats.model_file.writer import save
    from exactformer.formats.torch.exporter import to_torch
    from exactformer.formats.torch.importer import from_torch
    from exactformer.formats.tracr.live import from_tracr
    from exactformer.model.builder.forms import Form, relu, sweep
    from exactformer.model.builder.heads import Head
    from exactformer.model.builder.network import Network
    from exactformer.model.model import Model
    from exactformer.reals.real import Real
    from exactformer.symbolic.ranges import Range
    from exactformer.symbolic.unknowns import circle

__version__ = "0.2.0"
__all__ = [
    "Approximation", "Budget", "Claim", "Form", "Head", "InputError", "Integer", "Model", "Network",
    "NoAnswer", "Precision", "Proof", "Range", "Rational", "Real", "Result", "Run", "Statement",
    "Undecided", "approximate", "automaton", "box", "check", "circle", "cite", "count", "counters",
    "distinct", "each", "eq", "evaluate", "every_length", "forall", "from_torch", "from_tracr",
    "functions", "ge", "generate", "generates", "gt", "le", "load", "lookup", "lt", "ne",
    "permutations", "precision", "relu", "run", "save", "sequences", "sweep", "theorem", "to_torch",
    "transducer",
]  # fmt: skip

# Each name is imported on first use, so that `exactformer --help` waits for no numeric library.
_HOMES = {
    "approximation.approximate": "Approximation approximate",
    "bits.precision": "precision",
    "bits.results": "Precision",
    "budget": "Budget",
    "checking.check": "check",
    "checking.result": "Result",
    "claims.boxes": "box",
    "claims.citing": "cite",
    "claims.conditions": "eq evaluate ge gt le lt ne",
    "claims.domains": "functions permutations sequences",
    "claims.generation": "generates transducer",
    "claims.languages.counters": "count counters",
    "claims.languages.references": "automaton",
    "claims.languages.statement": "every_length",
    "claims.parameters": "Integer Rational",
    "claims.proof": "Claim Proof",
    "claims.statements": "Statement distinct forall lookup",
    "claims.theorems": "each theorem",
    "engine.batches": "run",
    "engine.decoding": "generate",
    "engine.run": "NoAnswer Run",
    "errors": "InputError Undecided",
    "formats.model_file.reader": "load",
    "formats.model_file.writer": "save",
    "formats.torch.exporter": "to_torch",
    "formats.torch.importer": "from_torch",
    "formats.tracr.live": "from_tracr",
    "model.builder.forms": "Form relu sweep",
    "model.builder.heads": "Head",
    "model.builder.network": "Network",
    "model.model": "Model",
    "reals.real": "Real",
    "symbolic.ranges": "Range",
    "symbolic.unknowns": "circle",
}


def _render(shown: Any, as_html: bool) -> str:
    from exactformer.report import notebook

    return notebook.as_html(shown) if as_html else notebook.as_text(shown)


Displayed._render = staticmethod(_render)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
