"""What every task offers to the command: parameters, training, measures, claims and plots."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar, TypeAlias

from exactformer.claims.parameters import Integer, Parameter, checked
from exactformer.errors import InputError, unknown
from exactformer.model.model import Model
from exactformer.report.plots import Drawing
from exactformer.training.ensemble import Ensemble
from exactformer.training.export import to_model
from exactformer.training.fit import fit
from exactformer.training.task import Shape, Task
from exactformer.verdicts.plan import Progress

Settings: TypeAlias = Mapping[str, Any]
Sweep: TypeAlias = Mapping[str, Sequence[Any]]
"""Every combination of these values, with the defaults for the other parameters."""
Measures: TypeAlias = dict[str, int | float | str | None]

SEED = Integer(default=0, min=0, max=2**32 - 1)
SEEDS = range(3)
MAX_SEEDS = 20


@dataclass(frozen=True)
class Choice:
    names: Sequence[str]

    @property
    def default(self) -> str:
        return self.names[0]


def steps(default: int) -> Integer:
    return Integer(default=default, min=1, max=1_000_000)


@dataclass(frozen=True)
class Trained:
    settings: Settings
    seed: int
    model: Model
    measures: Measures

    @property
    def row(self) -> dict[str, Any]:
        return {**self.settings, "seed": self.seed, **self.measures}


class Experiment(ABC):
    parameters: ClassVar[Mapping[str, Parameter | Choice]]
    """Their defaults make the one model that is trained without --experiment."""
    sweeps: ClassVar[Sequence[Sweep]]
    summary: ClassVar[Sequence[str]]
    """The measures that the terminal shows for a whole experiment."""
    note: ClassVar[str]
    """How the measures were taken."""

    @abstractmethod
    def task(self, settings: Settings) -> Task: ...

    @abstractmethod
    def shape(self, settings: Settings) -> Shape: ...

    @abstractmethod
    def rate(self, settings: Settings) -> float:
        """The largest learning rate."""

    @abstractmethod
    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        """It is given the exported model alone, so no figure can come from PyTorch."""

    @abstractmethod
    def claims(self, trained: Trained) -> str:
        """The claims of a proof script, in which `trained()` loads the model."""

    @abstractmethod
    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]: ...

    def options(self, trained: Trained, command: str) -> list[str]:
        """What `check` or `precision` needs on these claims, in order to end soon."""
        return []

    def train(self, settings: Settings, seeds: Sequence[int], progress: Progress) -> Ensemble:
        ensemble = Ensemble(self.task(settings), self.shape(settings), seeds)
        fit(ensemble, settings["steps"], self.rate(settings), progress)
        return ensemble

    def export(self, settings: Settings, ensemble: Ensemble, member: int) -> Model:
        return to_model(ensemble, member)

    def conclusions(self, results: Sequence[Trained]) -> list[tuple[str, str]]:
        """What only the whole grid shows: a heading and a sentence for each."""
        return []

    def plan(
        self, given: Mapping[str, Sequence[str]], *, whole: bool
    ) -> tuple[list[Settings], list[int]]:
        """The settings and the seeds: of the `whole` experiment or of one model, but as `given`."""
        chosen = {name: [self._value(name, text) for text in given[name]] for name in given}
        seeds = list(dict.fromkeys(chosen.pop("seed", SEEDS if whole else [SEED.default])))
        if len(seeds) > MAX_SEEDS:
            raise InputError(f"there are {len(seeds):,} seeds; the limit is {MAX_SEEDS}")
        defaults = {name: [each.default] for name, each in self.parameters.items()}
        grids = [{**defaults, **sweep, **chosen} for sweep in (self.sweeps if whole else [{}])]
        distinct = dict.fromkeys(values for grid in grids for values in product(*grid.values()))
        every: list[Settings] = [dict(zip(defaults, values, strict=True)) for values in distinct]
        for settings in every:  # A long run should not end on a shape that cannot be built.
            self.shape(settings).require_fit(self.task(settings))
        return every, seeds

    def _value(self, name: str, text: str) -> Any:
        parameter = SEED if name == "seed" else self.parameters[name]
        if not isinstance(parameter, Choice):
            return checked(name, parameter, text)
        if text not in parameter.names:
            raise unknown(name, text, parameter.names)
        return text
