"""The layouts of the statements whose shape is known: generation, one label, and lookups."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from exactformer.claims.generation import Generates, Transducer, tokens_from
from exactformer.claims.instance import Instance
from exactformer.claims.statements import ForAll, Lookup, fill
from exactformer.methods.bounds.columns import Columns
from exactformer.methods.bounds.labels import right_label
from exactformer.methods.bounds.layout import DoesNotFit, Layout, Step
from exactformer.methods.bounds.placeholders import moved_by, require_blind
from exactformer.methods.bounds.trellis import FREE, Paths
from exactformer.model.features import ROW_LAYERS, Understood
from exactformer.model.model import Model, Token
from exactformer.values import copied

COMPARED = 64
BLIND_TO_ORDER = Understood(
    ROW_LAYERS,
    Model="width layers embedding readout coordinates forms bos",
    Affine="weight bias",
    Embedding="tokens kinds",
    Readout="logits labels ties=fail|first|last",
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention="name heads scale residual norm pattern=full|causal scoring=softmax|average-hardmax",
    Head="query key value output",
)
"""With one layer of attention, the last row's answer is the same for every order of the others."""


def layout_of(instance: Instance) -> Layout:
    statement, models = instance.statement, instance.models
    readout = models[0].readout if len(models) == 1 and models[0].embedding else None
    if readout is None or readout.labels is None:
        raise DoesNotFit("the claim is not about one model that maps tokens to labels")
    instance.inputs(instance.first_cases(1))
    match statement:
        case Generates():
            layout = _generation(statement)
            _compare(layout, lambda case: (statement.prompt_of(case), statement.expected(case)))
        case Lookup(table=table):
            layout = _lookup(statement, models[0])
            _compare(layout, lambda case: (table.tokens(**case), [case["f"][case["t"]]]))
        case ForAll(input=given, observe=holds) if type(statement) is ForAll and given:
            label, columns = partial(right_label, readout.labels), Columns(statement.domain)
            prompt = columns.moved("input", given)
            layout = columns.finished(prompt, columns.summarised("holds", holds, label))
            _compare(layout, lambda x: (tokens_from("input", given(**copied(x))), label(holds, x)))
        case _:
            raise DoesNotFit("the claim is not stated by xf.generates, xf.forall or xf.lookup")
    if not layout.steps:
        raise DoesNotFit("the claim asks for no token")
    return layout


def _generation(statement: Generates) -> Layout:
    writes = statement.writes
    columns = Columns(statement.domain, together=isinstance(writes, Transducer))
    prompt = columns.moved("prompt", statement.prompt)
    if isinstance(writes, Transducer):
        return columns.finished(prompt, columns.transduced(writes))
    if (items := moved_by(writes, columns.keys)) is None:
        return columns.finished(prompt, columns.summarised("writes", writes, _tokens_written))
    require_blind("writes", writes)
    columns.layout.unfold(None, lambda *_: (None, None), lambda _: [])
    return columns.finished(prompt, columns.rows(items))


def _tokens_written(writes: Callable[..., Any], case: Mapping[str, Any]) -> list[Token]:
    return tokens_from("writes", writes(**case))


def _lookup(statement: Lookup, model: Model) -> Layout:
    """The key that is asked for comes first. The state is that key, and then also its value."""
    table, last = statement.table, len(statement.domain.radices) - 1
    if table.shuffled and not BLIND_TO_ORDER.covers(model):
        raise DoesNotFit("the keys are shuffled, and the model may see their order")
    count = len(table.keys)
    layout = Layout(statement.domain, [[last], *([k] for k in range(last - count, last))])

    def step(state: Any, column: int, choice: int) -> tuple[Any, None]:
        if column == 1:
            return (choice, None), None
        return (None, choice) if state[0] == column - 2 else state, None

    (expected,) = layout.unfold(None, step, lambda state: [table.values[state[1]]])
    rows = [
        layout.row(column, [fill(token, key, value) for value in table.values])
        for column, key in enumerate(table.keys, 2)
        for token in table.entry
    ]
    rows.append(layout.row(1, [fill(table.ask, key, key) for key in table.keys]))
    layout.steps = [Step(rows, expected)]
    return layout


def _compare(layout: Layout, stated: Callable[[Any], Sequence[list[Token]]]) -> None:
    """A function that keeps state, or tells a placeholder by some trick, most likely shows here."""
    generator = np.random.default_rng(0)
    paths = Paths.of_cells(layout.trellis, np.full((1, len(layout.trellis)), FREE))
    count = max(2, min(COMPARED, (1 << 22) // sum(map(len, layout.choices))))
    lengths = [generator.random((1, count, len(choices))) for choices in layout.choices]
    for path in paths.edges_at(paths.longest(lengths)[1]())[0]:
        prompt, expected = stated(layout.domain.element(layout.digits(path)))
        if layout.tokens_on(path) != [(prompt + expected[:k], x) for k, x in enumerate(expected)]:
            raise DoesNotFit("its functions must depend on their arguments alone")
