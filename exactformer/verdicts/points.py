"""A theorem at one point: the exact check behind each of its counterexamples."""

import re
from collections.abc import Iterator
from dataclasses import replace

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.certificates.language import Formula, substitute
from exactformer.certificates.text import formula_text, free_variables
from exactformer.certificates.values import Point, sweep, truth, value
from exactformer.claims.theorems import Theorem
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError
from exactformer.verdicts import row_run, symbolic_run
from exactformer.verdicts.outcome import Counterexample
from exactformer.verdicts.symbolic_run import SymbolicNetwork, network_of

_INDEX = re.compile(r"(?<=[\[ ])-?[0-9]+")


class Undefined(InputError):
    """A formula, a weight or an input has no value at a point."""


def counterexample_at(
    theorem: Theorem, point: Point, arithmetic: Arithmetic
) -> Counterexample | None:
    """What is wrong at a point, if it meets the assumptions and the conclusion is false there."""
    try:
        if not truth(theorem.given, point):
            return None
        if not theorem.builders:
            return _judged(theorem.shows, point)
        run_at = row_run.run_at if theorem.has_unknown_rows else symbolic_run.run_at
        input, read = run_at(theorem, point, EXACT if arithmetic.encloses_reals else arithmetic)
        if isinstance(read, NoAnswer):
            return Counterexample(variables=[point], inputs=[input], about=str(read))
        found = _judged(theorem.shows, {**point, **read})
        return found and replace(found, inputs=[input])
    except InputError as error:
        raise Undefined(str(error)) from None


def strangers(theorem: Theorem, point: Point) -> list[str]:
    """The places of a point that are neither a variable of the theorem nor an entry of one."""
    network = network_of(theorem)
    if isinstance(network, SymbolicNetwork):
        network.try_one_path()
    read = (("real", name) for name in network.read if not network.shape)
    variables = free_variables(("and", theorem.given, theorem.shows, *network.unknowns, *read))
    shapes = {
        f"{name}[{', '.join('0' * count)}]" if count else name
        for name, (_, count) in variables.items()
    }
    return [place for place in point if _INDEX.sub("0", place) not in shapes]


def _judged(shows: Formula, point: Point) -> Counterexample | None:
    failed = next(_failures(shows, point), None)
    if failed is None:
        return None
    places = sorted(point, key=lambda place: place.partition("[")[0] if "[" in place else "")
    values = {place: point[place] for place in places}
    found = Counterexample(variables=[values], inputs=[], about=formula_text(failed))
    if failed[0] not in ("<", "<=", "="):
        return found
    left, right = (value(side, point) for side in failed[1:])
    return replace(found, relation="==" if failed[0] == "=" else failed[0], left=left, right=right)


def _failures(formula: Formula, point: Point) -> Iterator[Formula]:
    """The smallest parts of a formula that make it false."""
    match formula:
        case ("and", *parts):
            for part in parts:
                yield from _failures(part, point)
        case ("all", variable, first, last, body):
            for each in sweep(variable, first, last, point):
                yield from _failures(substitute(body, variable, repr(each[variable[1]])), point)
        case ("if", premise, conclusion):
            if truth(premise, point):
                yield from _failures(conclusion, point)
        case _ if not truth(formula, point):
            yield formula
