"""From `MODEL --accepts REGEX` to a claim."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from exactformer.checking.workers.rebuilding import Origin
from exactformer.claims.languages.statement import every_length
from exactformer.claims.proof import Claim, Proof
from exactformer.cli.against import name_of
from exactformer.errors import InputError, located
from exactformer.formats.model_file.reader import load


def accepting(names: Sequence[str], expression: str) -> dict[Claim, Origin]:
    if len(names) != 1:
        raise InputError("--accepts takes one model file")
    find = partial(_claim, str(Path(names[0]).absolute()), expression)
    return {_claim(names[0], expression): Origin(find, ())}


def _claim(model_file: str, expression: str) -> Claim:
    with located("--accepts"):
        statement = every_length(accepts=expression)
    model, title = load(model_file), f"The model accepts just the words that match {expression}."
    register = Proof(name_of(model_file)).claim(lambda: model, name="accepts", title=title)
    return register(lambda: statement)
