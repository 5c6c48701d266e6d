"""Values for the sequences of a translated network, found by trying them. It uses no search."""

from contextlib import suppress
from itertools import groupby

import exactformer as xf
from exactformer.certificates.language import names, nodes, substitute
from exactformer.certificates.values import Unassigned, sweep, truth, value


def in_order(network):
    """Its definitions and facts as they were made, and those of repeated layers turn by turn."""
    numbers = {entry[1]: number for number, entry in enumerate(network.scope.entries)}
    numbers |= dict.fromkeys(network.read, len(numbers))
    loops = {stage.loop for stage in network.reading.translation.stages.values()}
    defined = ("chosen", "floor", "accumulated", "embedded")

    def turn(formula):
        own = [name for name in names(formula) if name in numbers]
        needs_the_run = not all(name.startswith(defined) for name in own)
        return needs_the_run, max(map(numbers.get, own)), formula[0] == "all"

    formulas = sorted([*network.definitions[1:], *network.facts[1:]], key=turn)
    for loop, group in groupby(formulas, lambda x: x[1:4] if x[1:4] in loops else None):
        listed = list(group)
        yield from [("all", *loop, ("in turn", *(x[4] for x in listed)))] if loop else listed


def solved(formulas, point):
    """The point, with values at which all the formulas are true. None if there are none."""
    for formula in formulas:
        if formula[0] == "all":
            point = solved(_members(formula, point), point)
        elif formula[0] == "in turn":
            point = solved(formula[1:], point)
        else:
            point = next(_solutions([formula], point), None)
        if point is None:
            return None
    return point


def _members(universal, point):
    _, variable, first, last, body = universal
    places = [each[variable[1]] for each in sweep(variable, first, last, point)]
    return [substitute(body, variable, repr(place)) for place in places]


def _solutions(formulas, point):
    formulas = list(formulas)
    while formulas:
        formula = formulas[0]
        try:
            if formula[0] in ("and", "all"):
                formulas[:1] = formula[1:] if formula[0] == "and" else _members(formula, point)
            elif formula[0] == "if":
                formulas[:1] = [formula[2]] if truth(formula[1], point) else []
            elif truth(formulas.pop(0), point) is False:
                return
        except Unassigned as missing:
            rest = formulas[1:] if formulas and formulas[0] is formula else formulas
            for number in _candidates(missing.sort, formula, point):
                yield from _solutions([formula, *rest], {**point, missing.place: number})
            return
    yield point


def _candidates(sort, formula, point):
    if sort == "int":
        yield from map(xf.Real, [*range(12), *range(-1, -6, -1)])
    for node in nodes(formula) if sort == "real" else ():
        with suppress(Unassigned):
            yield from [value(node[2], point)] if node[0] == "=" else []
