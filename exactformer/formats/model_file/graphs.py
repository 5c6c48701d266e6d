"""The model file of an imported graph. Its steps are data, and its tensors are bytes in base64."""

import base64
from math import prod
from typing import Any

import numpy as np

from exactformer.errors import InputError, brief, unknown
from exactformer.formats.nodes import Node
from exactformer.model.graph import MAX_LENGTH, Graph, Programs
from exactformer.model.tensor_programs import MAX_AXES, MAX_WORK, Program, Step, Tensor
from exactformer.reals.machine import require_unflushed

GRAPH_FORMAT = "exactformer-model/2"
_TYPES = {"float64": "<f8", "float32": "<f4", "int32": "<i4", "int8": "<i1"}


def graph_to_json(graph: Graph) -> dict[str, Any]:
    programs = sorted(graph.programs.by_length.items())
    places = dict.fromkeys(step.place for _, program in programs for step in program.steps)
    numbers = {place: number for number, place in enumerate(places)}

    def written(step: Step) -> list[Any]:
        return [step.operation, list(step.operands), list(step.arguments), numbers[step.place]]

    return {
        "format": GRAPH_FORMAT,
        "name": graph.name,
        "vocabulary": graph.programs.vocabulary,
        "places": list(places),
        "programs": [{"length": n, "steps": list(map(written, x.steps))} for n, x in programs],
        "tensors": list(map(_tensor_to_json, graph.programs.tensors)),
    }


def _tensor_to_json(tensor: Tensor) -> dict[str, Any]:
    """In the narrowest type that holds it exactly."""
    values = tensor.values
    narrow, wide = ("int8", "int32") if tensor.is_integer else ("float32", "float64")
    with np.errstate(all="ignore"):
        name = narrow if np.array_equal(values.astype(narrow), values) else wide
    data = base64.b64encode(values.astype(_TYPES[name]).tobytes()).decode()
    about = {"origin": tensor.origin, "computed": tensor.computed}
    return about | {"type": name, "shape": list(values.shape), "data": data}


def graph_from_json(data: Any) -> Graph:
    fields = Node(data).fields("format", "name", "vocabulary", "places", "programs", "tensors")
    tensors = list(map(_tensor, fields["tensors"].items()))
    places = [place.of_type(str) for place in fields["places"].items()]
    by_length = {}
    for node in fields["programs"].items():
        parts = node.fields("length", "steps")
        if not 1 <= (length := parts["length"].of_type(int)) <= MAX_LENGTH or length in by_length:
            raise parts["length"].error(f"each length comes once, and is from 1 to {MAX_LENGTH:,}")
        by_length[length] = program = Program(length, tensors)
        for step in parts["steps"].items():
            step.convert(program.append, step.convert(_step, step.data, places))
    programs = Programs(fields["vocabulary"].of_type(int), tensors, by_length)
    return Graph(fields["name"].of_type(str), programs)


def _step(data: Any, places: list[str]) -> Step:
    match data:
        case [str(operation), list(operands), list(arguments), place] if all(
            type(number) is int for number in (*operands, *arguments, place)
        ) and place in range(len(places)):
            return Step(operation, tuple(operands), tuple(arguments), places[place])
    raise InputError(f"a step is [operation, operands, arguments, place], not {brief(data)}")


def _tensor(node: Node) -> Tensor:
    fields = node.fields("type", "shape", "data", origin="", computed=False)
    if (name := fields["type"].of_type(str)) not in _TYPES:
        raise fields["type"].error(str(unknown("type", name, _TYPES)))
    shape = [side.of_type(int) for side in fields["shape"].items()]
    if shape[MAX_AXES:] or min(shape, default=0) < 0 or prod(x or 1 for x in shape) > MAX_WORK:
        raise fields["shape"].error(f"a tensor has up to {MAX_AXES} axes and {MAX_WORK:,} entries")
    text = fields["data"].of_type(str)
    try:
        values = np.frombuffer(base64.b64decode(text, validate=True), _TYPES[name]).reshape(shape)
    except ValueError:
        raise fields["data"].error(f"it is not the base64 of {prod(shape):,} {name}s") from None
    if values.dtype.kind == "f":
        node.convert(require_unflushed, values)
    origin, computed = fields["origin"].of_type(str), fields["computed"].of_type(bool)
    return node.convert(Tensor, values, origin, computed)
