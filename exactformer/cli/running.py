"""The command `run`: one pass, or greedy decoding."""

from collections.abc import Iterator
from typing import Any

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.budget import Budget, spending
from exactformer.cli.commands import SURPRISING, UNSETTLED
from exactformer.engine.batches import run_of
from exactformer.engine.decoding import greedily, labels_for_decoding
from exactformer.engine.inputs import embed
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, Undecided, located, unknown
from exactformer.formats.inputs.masks import load_pattern, with_pattern
from exactformer.formats.inputs.rows import load_input
from exactformer.formats.model_file.reader import load
from exactformer.model.model import Model, Token
from exactformer.report.as_json import dumps
from exactformer.report.passes import UNDECIDED, describe_pass
from exactformer.report.terminal import Terminal
from exactformer.report.text import show_tokens


def run_file(
    model_file: str,
    input_file: str,
    mask_file: str | None,
    arithmetic: str,
    budget: Budget,
    with_trace: bool,
    steps: int | None,
    stop: str | None,
    as_json: bool,
) -> int:
    if steps is None and stop is not None:
        raise InputError("--stop goes with --steps N")
    if steps is not None and with_trace:
        raise InputError("--trace shows one pass; run it without --steps, on the tokens so far")
    numbers, model = arithmetic_named(arithmetic), load(model_file)
    if mask_file is not None:
        model = with_pattern(model, load_pattern(mask_file))
    given: Any = load_input(input_file, model)
    with located(model_file), spending(budget):
        if steps is not None:
            tokens = greedily(model, given, steps, numbers, stop=_label_named(model, stop))
            return _decode(tokens, {"arithmetic": numbers.name, "prompt": given}, as_json)
        run = run_of(model, embed(model, [given]), numbers)
        document = describe_pass(run, with_trace=with_trace)
        if as_json:
            print(dumps(document))
        else:
            Terminal().forward_pass(model, document)
    return UNSETTLED if UNDECIDED in [*document.get("decoded", ()), document.get("answer")] else 0


def _label_named(model: Model, name: str | None) -> Token | None:
    labels = {str(label): label for label in labels_for_decoding(model)}
    if name is not None and name not in labels:
        raise unknown("--stop token", name, labels)
    return None if name is None else labels[name]


def _decode(tokens: Iterator[Token], document: dict[str, Any], as_json: bool) -> int:
    written, status, reason = list[Token](), 0, None
    try:
        written.extend(tokens)
    except (NoAnswer, Undecided) as obstacle:
        status, reason = UNSETTLED if isinstance(obstacle, Undecided) else SURPRISING, str(obstacle)
    if as_json:
        print(dumps(document | {"tokens": written, "reason": reason}))
    else:
        lines = [("In", document["arithmetic"]), ("Prompt", show_tokens(document["prompt"]))]
        lines.append(("Written", show_tokens(written)))
        Terminal().paragraphs([*lines, *([("Stopped", reason)] if reason else [])])
    return status
