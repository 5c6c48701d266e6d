"""Greedy decoding: freely after one prompt, or along a batch of transcripts that are known."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.doubts import EXACT_RUN, doubt_caller
from exactformer.engine.batches import Runs, estimated_lead
from exactformer.engine.fast.labels import NO_LABEL, Labels, labels_of
from exactformer.engine.inputs import Batch, as_input, embed, positioned
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, brief, located
from exactformer.model.builder.network import Network, as_model
from exactformer.model.features import ROW_LAYERS, Understood
from exactformer.model.graph import Graph
from exactformer.model.layers import HARDMAXES, Attention
from exactformer.model.model import Model, Token, as_token
from exactformer.model.patterns import looks_back
from exactformer.model.positions import PositionFormulas
from exactformer.model.programs import lowered

MAX_STEPS = 100_000
_IGNORES_THE_CHECK = (
    "this xf.generate is exact, though the check is not; pass arithmetic=run.arithmetic, "
    'or arithmetic="exact" if that is meant'
)
_SCORINGS = f"softmax|sparsemax|sigmoid|relu|{'|'.join(HARDMAXES)}"
_BLIND_TO_LENGTH = Understood(
    ROW_LAYERS,
    Model="width layers embedding positions readout coordinates forms bos",
    Affine="weight bias",
    Embedding="tokens kinds",
    PositionFormulas="columns",
    Readout="logits labels ties=fail|first|last",
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention="name heads scale residual norm rotary prefix softcap "
    f"pattern=|full|causal|strictly-causal scoring={_SCORINGS}",
    Head=f"query key value output score_bias=formula "
    f"pattern=|causal|strictly-causal scoring={_SCORINGS}",
    Window="before after",
)
"""With these, a row knows the length only through its patterns, or by an n in a formula."""


@dataclass(frozen=True)
class Generation:
    prompt: list[Token]
    tokens: list[Token]
    """The new ones."""


def generate(
    model: Model | Network,
    prompt: Any,
    steps: int,
    *,
    stop: Any = None,
    arithmetic: str | None = None,
) -> Generation:
    """Write `steps` tokens after the prompt, each with the largest logit, or up to a `stop` token.

    It is exact by default. A tie raises `NoAnswer`, unless the readout has a tie rule.
    """
    if arithmetic is None:
        arithmetic = "exact"
        doubt_caller(EXACT_RUN, lambda _: _IGNORES_THE_CHECK)
    built, numbers = as_model(model), arithmetic_named(arithmetic)
    labels_for_decoding(built)
    given: list[Any] = list(as_input(built, prompt))
    return Generation(given, list(greedily(built, given, steps, numbers, stop=stop)))


def greedily(
    model: Model,
    prompt: Sequence[Token],
    steps: int,
    arithmetic: Arithmetic,
    *,
    stop: Any = None,
    plain: bool = False,
) -> Iterator[Token]:
    """This defines decoding: each step runs the model afresh, at its own length."""
    labels, tokens = labels_for_decoding(model), list(prompt)
    if not isinstance(steps, int | np.integer) or not 0 <= steps <= MAX_STEPS:
        raise InputError(f"steps is a number of tokens from 0 to {MAX_STEPS:,}, not {brief(steps)}")
    if stop is not None and (stop := as_token(stop)) not in labels:
        raise InputError(f"the stop token {brief(stop)} is not among {brief(list(labels))}")
    if stop is None and steps > 1:  # The last token written is never an input.
        with located(f"with {steps - 1:,} tokens written"):
            as_input(model, [*tokens, *tokens[-1:] * (steps - 1)])
    for step in range(steps):
        with located(f"step {step}"):
            batch = embed(model, [as_input(model, tokens)])
            tokens.append(_next_token(Runs(model, batch, arithmetic, _row(model), plain)[0], step))
        yield tokens[-1]
        if tokens[-1] == stop:
            return


def labels_for_decoding(model: Model) -> Sequence[Token]:
    if model.embedding is None or model.readout is None or model.readout.labels is None:
        raise InputError("to write tokens, a model needs an embedding and a readout with labels")
    return model.readout.labels


def _row(model: Model) -> int:
    assert model.readout is not None
    return model.readout.at


def _next_token(run: Run, step: int) -> Token:
    try:
        return as_token(run.label)
    except NoAnswer as obstacle:
        raise NoAnswer(f"at step {step}, {obstacle}") from None


class Decodings:
    """What the model writes at each step of some transcripts, had it been right until then."""

    def __init__(
        self, model: Model, batch: Batch, arithmetic: Arithmetic, only_row: int | None, plain: bool
    ) -> None:
        self.labels = labels_for_decoding(model)
        self._model, self._batch, self._arithmetic, self._plain = model, batch, arithmetic, plain
        self.quickly, self._cut = cache(self._quickly), cache(self._first_rows)

    def __getitem__(self, place: int) -> "Decoding":
        return Decoding(self, place)

    def afresh(self, place: int, steps_left: int) -> Run:
        batch = self._cut(steps_left).subset(slice(place, place + 1))
        return Runs(self._model, batch, self._arithmetic, _row(self._model), self._plain)[0]

    def _first_rows(self, steps_left: int) -> Batch:
        contents = self._batch.contents[:, : self._batch.length - steps_left]
        as_input(self._model, [0] * (contents.shape[1] - self._model.first_input_row))
        return positioned(self._model, self._batch.vectors, contents)

    def _quickly(self, steps: int) -> Labels:
        """The last so many steps, as far as a fast pass is sure of them."""
        model, batch, arithmetic = self._model, self._batch, self._arithmetic
        if self._plain:
            return Labels.unknown(len(batch), steps)
        if model.graph:
            parts = [labels_of(_stepwise(model.graph, steps), batch, arithmetic)]
        elif is_causal(model):
            parts = [labels_of(model, batch, arithmetic, first=batch.length - steps)]
        else:
            prefixes = map(self._cut, reversed(range(steps)))
            parts = [labels_of(model, each, arithmetic, _row(model)) for each in prefixes]
        chosen, leads = zip(*((part.chosen, part.leads) for part in parts), strict=True)
        return Labels(np.hstack(chosen)[:, -steps:], np.hstack(leads)[:, -steps:])


class Decoding:
    def __init__(self, batch: Decodings, place: int) -> None:
        self._batch, self._place, self._steps = batch, place, 0

    def following(self, expected: Sequence[Token]) -> list[Token]:
        """What is written, up to the first token that is not the expected one."""
        batch, written = self._batch, list[Token]()
        self._steps = steps = len(expected)
        for step, chosen in enumerate(batch.quickly(steps).chosen[self._place].tolist()):
            if chosen == NO_LABEL:
                written.append(_next_token(batch.afresh(self._place, steps - 1 - step), step))
            else:
                written.append(batch.labels[chosen])
            if written[-1] != expected[step]:
                break
        return written

    def leads(self) -> Iterator[float]:
        """Estimates of how far each token that was read is ahead of the next best."""
        known = self._batch.quickly(self._steps).leads[self._place] if self._steps else []
        for step, lead in enumerate(np.real(known).tolist()):
            if np.isnan(lead):
                run = self._batch.afresh(self._place, self._steps - 1 - step)
                lead = estimated_lead(run, run._row(_row(run._model)))
            yield lead


@lru_cache(maxsize=4)
def _stepwise(graph: Graph, steps: int) -> Model:
    return Model.of_graph(replace(graph, steps=steps))


def is_causal(model: Model) -> bool:
    """Whether each row comes out as it would in the input that ends with it."""
    if not _BLIND_TO_LENGTH.covers(model):
        return False
    heads = [
        x for layer in model.layers if isinstance(layer, Attention) for x in lowered(layer).heads
    ]
    positions = model.positions.columns if isinstance(model.positions, PositionFormulas) else ()
    formulas = [*positions, *(head.score_bias for head in heads if head.score_bias)]
    sees_length = any(re.search(r"\bn\b", getattr(each, "text", "n")) for each in formulas)
    return not sees_length and all(looks_back(head.pattern) for head in heads)
