"""Decoding one prompt again, freely and by the plain pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.conditions import as_operand, equal
from exactformer.claims.generation import Generates
from exactformer.claims.instance import Case, Instance
from exactformer.engine.decoding import greedily
from exactformer.engine.inputs import Input
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, Undecided
from exactformer.model.model import Token
from exactformer.verdicts.outcome import Counterexample
from exactformer.verdicts.plain_pass import replaying


@dataclass(frozen=True, kw_only=True)
class WrongGeneration(Counterexample):
    written: Sequence[Token]
    """It is shorter than `expected` if decoding could not go on."""
    expected: Sequence[Token]
    step: int
    """The first that is wrong, from 0."""

    @property
    def failing_inputs(self) -> Sequence[Input]:
        prompt: Any = self.inputs[0]
        return [[*prompt, *self.expected[: self.step]]]


def wrong_generation(
    instance: Instance, arithmetic: Arithmetic, cases: Sequence[Case]
) -> Counterexample | None:
    statement, (model,) = instance.statement, instance.models
    assert isinstance(statement, Generates)
    for case in cases:
        prompt, expected = statement.prompt_of(case), statement.expected(case)
        written: list[Token] = []
        wrong: dict[str, Any] = {}
        try:
            for token in greedily(model, prompt, len(expected), replaying(arithmetic), plain=True):
                step = len(written)
                written.append(token)
                if not wrong and not equal(as_operand(token), as_operand(expected[step])):
                    wrong = {"step": step, "relation": "==", "about": f"step {step} is right"}
        except (NoAnswer, Undecided, InputError) as obstacle:
            # Past the first wrong step, whatever ends the decoding only shortens the report.
            if not wrong and not isinstance(obstacle, NoAnswer):
                raise
            wrong = wrong or {"step": len(written), "about": str(obstacle)}
        if "relation" in wrong:
            wrong |= {"left": as_operand(written), "right": as_operand(expected)}
        if wrong:
            return WrongGeneration(
                variables=[case], inputs=[prompt], written=written, expected=expected, **wrong
            )
    return None
