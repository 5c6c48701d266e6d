"""Learning to look up f(t), after Strobl, Angluin and Frank (arXiv 2503.22076)."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, ClassVar

from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import Budget
from exactformer.checking.kinds import decide
from exactformer.claims.instance import Instance
from exactformer.claims.parameters import Integer
from exactformer.claims.proof import Proof
from exactformer.claims.statements import fill
from exactformer.errors import InputError
from exactformer.formats.tensors import Floats
from exactformer.model.layers import Attention
from exactformer.model.model import Model
from exactformer.report.plots import Drawing
from exactformer.training import plots
from exactformer.training.ensemble import Ensemble
from exactformer.training.exact import count_errors, least_float_bits
from exactformer.training.experiment import Choice, Experiment, Measures, Settings, Trained, steps
from exactformer.training.fit import fit
from exactformer.training.presentations import Presentation, as_floats
from exactformer.training.task import Examples, Shape, Task, held_out
from exactformer.verdicts.plan import Plan, Progress

SAMPLE = 2_000
"""How many inputs are tried of a domain that is too large to enumerate."""
SMALL = 2_000
"""A search for bits runs the whole domain many times, so it takes no larger one."""

CLAIM = '''
@proof.claim(trained)
def answers():
    """For every f: [{n}] → [{n}] and every t, presented as in case {case}, it answers f(t)."""
    return xf.lookup(
        keys=range({n}),
        values=range({n}),
        entry=lambda k, v: {entry},
        ask=lambda k: {ask},
        shuffled={shuffled},
    )
'''


class FunctionEvaluation(Experiment):
    parameters: ClassVar = {
        "case": Integer(default=3, min=1, max=5),
        "n": Integer(default=3, min=2, max=64),
        "layers": Integer(default=1, min=1, max=8),
        "positions": Integer(default=1, min=0, max=1),
        "width": Integer(default=8, min=2, max=512),
        "rank": Integer(default=8, min=1, max=512),
        "hidden": Integer(default=0, min=0, max=1024),
        "steps": steps(600),
        "embedding": Choice(["learned", "circle"]),
        "scoring": Choice(["softmax", "hardmax"]),
    }
    sweeps: ClassVar = [
        {"case": range(1, 6), "layers": (1, 2), "positions": (1, 0), "width": (4, 8, 32, 200)}
    ]
    summary: ClassVar = [
        "covered",
        "inputs",
        "errors",
        "verdict",
        "unavoidable",
        "bits",
        "hand_built_bits",
    ]
    note = (
        "Errors are counted rigorously, over the real numbers: on the whole domain, or on a sample "
        f"if it has more than {Budget.inputs:,} inputs. If a sample has none, the verdict is that "
        "of `check` on the whole domain. Bits are the fewest significand bits that keep a model "
        "free of errors, with float32's exponents; they are sought on domains of at most "
        f"{SMALL:,} inputs. No model without positions has fewer errors than the unavoidable ones."
    )

    def __init__(self, hand_built: Proof) -> None:
        self._presentations = cache(partial(Presentation, hand_built))
        self._last_trained: tuple[Any, Ensemble] | None = None

    def _presentation(self, settings: Settings) -> Presentation:
        return self._presentations(settings["case"], settings["n"])

    def task(self, settings: Settings) -> Task:
        return self._presentation(settings).task

    def shape(self, settings: Settings) -> Shape:
        if settings["embedding"] == "circle":
            needed = self._presentation(settings).hand_built.models[0].width
            if settings["width"] < needed:
                raise InputError(f"the width is {settings['width']}, but the circles take {needed}")
        return Shape(
            width=settings["width"],
            layers=settings["layers"],
            heads=1,
            head_size=min(settings["rank"], settings["width"]),
            hidden=settings["hidden"],
            positions=bool(settings["positions"]),
        )

    def rate(self, settings: Settings) -> float:
        return float(min(0.03, 0.08 * settings["width"] ** -0.5))

    def train(self, settings: Settings, seeds: Sequence[int], progress: Progress) -> Ensemble:
        """Always with softmax, so the two scorings of one setting share their weights."""
        training = {**settings, "scoring": "softmax"}, seeds
        if self._last_trained is None or self._last_trained[0] != training:
            ensemble = Ensemble(self.task(settings), self.shape(settings), seeds)
            circles = (
                self._presentation(settings).circles if settings["embedding"] == "circle" else {}
            )
            for name in circles.keys() & ensemble.weights:
                ensemble.replace(name, circles[name])
            learned = [name for name in ensemble.weights if name not in circles]
            fit(ensemble, settings["steps"], self.rate(settings), progress, learned)
            self._last_trained = training, ensemble
        return self._last_trained[1]

    def export(self, settings: Settings, ensemble: Ensemble, member: int) -> Model:
        model = super().export(settings, ensemble, member)
        scoring = "average-hardmax" if settings["scoring"] == "hardmax" else "softmax"
        layers = (
            replace(x, scoring=scoring) if isinstance(x, Attention) else x for x in model.layers
        )
        return replace(model, layers=tuple(layers))

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        presentation = self._presentation(settings)
        task, size = presentation.task, presentation.statement.domain.size
        whole, small = size <= Budget.inputs, size <= SMALL
        everything = _counted(presentation.everything(), size, progress)
        tally = count_errors(
            model, task.vocabulary, everything if whole else [held_out(task, SAMPLE)]
        )
        searched = small and not tally.errors
        blind = small and not settings["positions"]
        instance = Instance((model,), presentation.statement)
        verdict, method = None, None
        wrong: Sequence[Any] | None = tally.first_wrong
        if not whole and not wrong:
            outcome = decide(instance, EXACT, Plan(progress=progress))
            verdict, method = outcome.verdict, None if outcome.holds is None else outcome.method
            wrong = outcome.counterexample.inputs[0] if outcome.counterexample else None
        return {
            "covered": "whole domain" if whole else "sample",
            "inputs": tally.inputs,
            "errors": tally.errors,
            "accuracy": 1 - tally.errors / tally.inputs,
            "unavoidable": presentation.errors_without_positions if blind else None,
            "wrong_input": json.dumps(wrong) if wrong else None,
            "bits": least_float_bits(instance) if searched else None,
            "hand_built_bits": presentation.hand_built_bits,
            "verdict": verdict,
            "method": method,
        }

    def claims(self, trained: Trained) -> str:
        table = self._presentation(trained.settings).statement.table
        entry = ", ".join(map(_source, table.entry))
        return CLAIM.format(
            **trained.settings, entry=f"[{entry}]", ask=_source(table.ask), shuffled=table.shuffled
        )

    def options(self, trained: Trained, command: str) -> list[str]:
        size = self._presentation(trained.settings).statement.domain.size
        is_long = size > SMALL if command == "precision" else size > Budget.inputs
        is_settled = command == "check" and trained.row["method"]
        return ["--sample", str(SAMPLE)] if is_long and not is_settled else []

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        rows = [{**each.row, "chance": 1 / each.settings["n"]} for each in results]
        accuracy = plots.Curves(x="width", y="accuracy", baseline="chance", across="case", down="n")
        learned = [each for each in results if each.settings["embedding"] == "learned"] or results
        best = min(learned, key=lambda x: (-x.settings["n"], -x.row["accuracy"], x.model.width))
        seeds = [each for each in results if each.settings == best.settings]
        presentation = self._presentation(best.settings)
        panels = {"hand-built": _keys(presentation, presentation.hand_built.models[0])} | {
            f"seed {each.seed}": _keys(presentation, each.model) for each in seeds[:3]
        }
        title = "The keys' embeddings in case {case}, at n = {n} and width {width}"
        return {
            "accuracy": partial(accuracy.draw, rows=rows, settings=list(self.parameters)),
            "embeddings": partial(plots.planes, panels=panels, title=title.format(**best.settings)),
        }


def _counted(parts: Iterable[Examples], size: int, progress: Progress) -> Iterator[Examples]:
    done = 0
    for part in parts:
        yield part
        progress(done := done + len(part[0]), size)


def _source(template: Any) -> str:
    """Python for a token in terms of the key k and the value v."""
    return repr(fill(template, "<k>", "<v>")).replace("'<", "").replace(">'", "")


def _keys(presentation: Presentation, model: Model) -> Floats:
    """For each k, the first token of the entry k ↦ k, or in a pair just the key's share of it."""
    assert model.embedding is not None
    first = presentation.statement.table.entry[0]
    table = model.embedding.kinds[first[0]][0] if isinstance(first, tuple) else None
    vectors = [(table or model.embedding.tokens)[k] for k in range(presentation.n)]
    return as_floats(vectors)
