"""Testing on the weights that a network is a finite automaton. What is not named is refused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import lcm

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.rounded.rounding import RoundedArithmetic, Rounding
from exactformer.claims.languages.statement import Question
from exactformer.errors import located
from exactformer.methods.automata.liveness import Columns, Needs, inputs_of, needs_of
from exactformer.methods.automata.periods import mentions, trend_of
from exactformer.model.features import FRAME, ROW_LAYERS, Understood
from exactformer.model.layers import HARDMAXES, Attention, Family, FeedForward, Vector
from exactformer.model.model import Model
from exactformer.model.norms import NormLayer
from exactformer.model.patterns import Window
from exactformer.model.positions import PositionFormulas
from exactformer.model.programs import Attend, Program, lowered
from exactformer.reals.real import ZERO, Real, is_plain_zero, try_sign, value_at
from exactformer.reals.syntax import Formula
from exactformer.verdicts.lengths import Unsettled

MAX_MEMBERS = 500
MAX_PERIOD = 10_000
MAX_EMBEDDED = 4_000_000
"""The most numbers in the rows of all the tokens at all the positions of a period."""
FORWARD, BACKWARD = ("causal", "strictly-causal"), ("anticausal", "strictly-anticausal")
_PATTERNS = "|".join(["", "full", *FORWARD, *BACKWARD])
_SCORINGS = "|".join(["softmax", *HARDMAXES])
_ROUNDING = "format accumulator divides_last inner scales_first saturates rounds_angles"
_UNDERSTOOD = Understood(
    FRAME,
    ROW_LAYERS,
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention=f"name heads scale residual norm pattern={_PATTERNS} scoring={_SCORINGS}",
    Head=f"query key value output score_bias=formula pattern={_PATTERNS} scoring={_SCORINGS}",
    Window="before after",
    Family=f"first count steps idle cycle={_PATTERNS}",
)


@dataclass(frozen=True)
class Stage:
    name: str
    program: Program
    needs: Needs
    wanted: Columns
    """The columns of its output that anything later reads."""
    decays: tuple[Real | None, ...]
    """For each head, by how much its bias lowers a score for each row of distance."""

    @property
    def attends(self) -> bool:
        return any(self.needs.results)

    @property
    def is_full(self) -> bool:
        heads = zip(self.program.heads, self.needs.results, strict=True)
        return all(head.pattern == "full" for head, needed in heads if needed)


@dataclass(frozen=True)
class FiniteNetwork:
    question: Question
    arithmetic: Arithmetic
    stages: list[Stage]
    embedded: Columns
    """The columns of the input that anything reads."""
    positions: list[Vector] | None
    """One period of them."""


def finite_network(question: Question, arithmetic: Arithmetic) -> FiniteNetwork:
    model, numbers = question.model, _numbers(arithmetic)
    for layer in model.layers:
        if unknown := _UNDERSTOOD.first_unknown(layer):
            raise Unsettled(f"layer {layer.name!r} has {unknown}")
    if unknown := _UNDERSTOOD.first_unknown(model):
        raise Unsettled(f"the model has {unknown}")
    logits, stages = question.readout.logits, []
    wanted = inputs_of(logits, range(logits.outputs))
    for layer, width in reversed(list(_layers(model))):
        program = lowered(layer)
        if not all(isinstance(head.pattern, str | Window) for head in program.heads):
            raise Unsettled(f"layer {layer.name!r} has a pattern that is listed for one length")
        needs = needs_of(program, wanted, width)
        heads = zip(program.heads, needs.results, strict=True)
        decays = tuple(_tested(layer.name, x, numbers) if used else None for x, used in heads)
        stages.append(Stage(layer.name, program, needs, wanted, decays))
        wanted = needs.row
    positions = _one_period(model, wanted, stages)
    if len(positions or [0]) * len(question.alphabet) * model.width > MAX_EMBEDDED:
        raise Unsettled(f"the different input rows hold over {MAX_EMBEDDED:,} numbers")
    return FiniteNetwork(question, numbers, stages[::-1], wanted, positions)


def _numbers(arithmetic: Arithmetic) -> Arithmetic:
    if arithmetic.encloses_reals:
        return EXACT
    if isinstance(arithmetic, RoundedArithmetic) and arithmetic.encloses:
        stated = arithmetic.rounding
        if stated == Rounding(**{name: getattr(stated, name) for name in _ROUNDING.split()}):
            return arithmetic
    raise Unsettled(f"the folds do not model the arithmetic {arithmetic.name}")


def _layers(model: Model) -> Iterator[tuple[Attention | FeedForward | NormLayer, int]]:
    """Each with the width of its input, and a family by its members."""
    width = model.width
    for layer in model.layers:
        if isinstance(layer, Attention | FeedForward | NormLayer):
            yield layer, width
        elif isinstance(layer, Family) and layer.count <= MAX_MEMBERS:
            yield from ((layer.member(index), width) for index in range(layer.count))
        else:
            raise Unsettled(f"layer {layer.name!r} is a family of over {MAX_MEMBERS} members")
        width = layer.width_after(width)


def _tested(name: str, head: Attend, arithmetic: Arithmetic) -> Real | None:
    """Gives the head's decay, if it has a bias."""
    has = f"layer {name!r} has"
    if head.scoring == "softmax" and arithmetic is EXACT:
        raise Unsettled(f"{has} a softmax head, whose exact results are not finitely many")
    if head.scoring == "softmax" and head.pattern not in ("full", *FORWARD):
        raise Unsettled(f"{has} a softmax head that is neither full nor causal")
    if head.score_bias is None:
        return None
    if arithmetic is not EXACT:  # In e5m2, 1 − 1/136 is 1, but 1 − 128/136 is not.
        raise Unsettled(f"{has} a score bias, which is not rounded a step at a time")
    assert isinstance(head.score_bias, Formula)
    trend = trend_of(head.score_bias)
    if trend and trend.period == 1 and head.pattern in (*FORWARD, *BACKWARD):
        by_i, by_j, by_n = trend.slopes
        decay = by_j if head.pattern in FORWARD else by_i
        if try_sign(by_i + by_j) == try_sign(by_n) == 0 and try_sign(decay) == 1:
            return decay
    raise Unsettled(f"{has} a score bias other than (j − i)·s, with s > 0, on a causal head")


def _one_period(model: Model, read: Columns, stages: Sequence[Stage]) -> list[Vector] | None:
    def reader(column: int) -> str:
        last = (x.name for x in stages if column in x.needs.row - x.wanted)
        return next((f"layer {name!r}" for name in last), "the readout")

    positions = model.positions
    if not isinstance(positions, PositionFormulas):
        for column in sorted(read):
            if not all(is_plain_zero(row[column]) for row in positions or ()):
                raise Unsettled(f"{reader(column)} reads listed positions, not a periodic formula")
        return None
    period = 1
    for column in sorted(read):
        text = positions.columns[column]
        if mentions(text, "n") or not (trend := trend_of(text)) or not trend.is_periodic:
            reads = f"{reader(column)} reads the position {text.text}"
            raise Unsettled(f"{reads}, which is not periodic in i and free of n")
        if (period := lcm(period, trend.period)) > MAX_PERIOD:
            raise Unsettled(f"the positions have a period of over {MAX_PERIOD:,} rows")
    with located("positions"):
        return [
            tuple(value_at(x, i=i) if k in read else ZERO for k, x in enumerate(positions.columns))
            for i in range(period)
        ]
