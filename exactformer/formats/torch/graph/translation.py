"""From an exported program to ours, at one length. What does not depend on the tokens is left to
PyTorch, whatever its operator."""

from collections.abc import Sequence
from functools import partial
from inspect import signature
from operator import getitem
from typing import Any

import numpy as np
import torch
from torch.fx.node import map_arg
from torch.utils._pytree import tree_leaves

from exactformer.errors import InputError, located
from exactformer.formats.torch.graph import movement
from exactformer.formats.torch.graph.exporting import place_of
from exactformer.formats.torch.graph.operators import Rules, rule_for
from exactformer.formats.torch.graph.values import Live, Masked, Value, Writer, address
from exactformer.model.tensor_programs import Step

_WIDE_INTEGERS = (torch.bool, torch.int32, torch.int64)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_COPIES = (*movement.UNCHANGED, *movement.OF_ONE, "cat", "view", "split_with_sizes", "embedding")


def translate(exported: Any, writer: Writer, vocabulary: int) -> None:
    known = _inputs(exported, writer)
    for node in exported.graph.nodes:
        if node.op == "call_function":
            writer.begin(node.name, place := place_of(node))
            arguments, keywords = map_arg((node.args, node.kwargs), known.__getitem__)
            with located(place or "the module"):
                known[node] = _call(writer, node, arguments, keywords)
        elif node.op == "get_attr":
            known[node] = getattr(exported.graph_module, node.target)
    (output,) = exported.graph.output_node().args[0]
    if isinstance(known[output], Masked):
        raise InputError("a logit may be −∞, which is no number; use a finite one such as −1e9")
    logits = writer.number(known[output]).reshape(-1, vocabulary)
    if (last := logits.settled()) != len(writer.program.steps):
        writer.program.append(Step("view", (last,), (0, *logits.shape, vocabulary, 1)))


def _inputs(exported: Any, writer: Writer) -> dict[Any, Any]:
    held, known = {**exported.state_dict, **exported.constants}, {}
    nodes = exported.graph.find_nodes(op="placeholder")
    for node, given in zip(nodes, exported.graph_signature.input_specs, strict=True):
        if given.kind.name == "USER_INPUT":
            known[node] = writer.result(0)[None]
        elif isinstance(tensor := held.get(given.target), torch.Tensor):
            known[node], name = tensor.detach().cpu(), given.target.removeprefix("module.")
            if name.startswith("lifted_tensor"):
                name = f"a constant in {next(map(place_of, node.users), '') or 'the module'}"
            writer.origins[address(known[node])] = name, given.kind.name != "PARAMETER"
        else:
            raise InputError(f"{given.target} is no tensor, and cannot be carried over")
    return known


def _call(writer: Writer, node: Any, arguments: Sequence[Any], keywords: Any) -> Any:
    name = getattr(node.target, "__name__", str(node.target)).partition(".")[0]
    is_operator = getattr(node.target, "namespace", None) == "aten"
    given = tree_leaves((arguments, keywords))
    _refuse_chance(node, name, arguments, keywords)
    if not any(isinstance(x, Live) for x in given):
        return _constant(writer, node, name, arguments, keywords)
    if node.target is getitem and arguments[1] < len(arguments[0]):
        return arguments[0][arguments[1]]
    if name == "sym_size":
        return _shape_of(arguments[0])[arguments[1]]
    if name == "_assert_tensor_metadata":
        return None
    if name in ("_local_scalar_dense", "item", "cond", "while_loop"):
        raise InputError(
            "it takes a value that depends on the tokens into Python, or branches on it"
        )
    dtype = getattr(tree_leaves(node.meta.get("val"))[0], "dtype", None)
    if is_operator and dtype is not None:
        if not (dtype.is_floating_point or dtype.is_complex or dtype in _WIDE_INTEGERS):
            raise InputError(f"integers of the type {dtype} could wrap round; use torch.int64")
        writer.types |= {dtype.to_real()} if dtype not in _WIDE_INTEGERS else set()
        if name.endswith("_like"):
            blank = torch.zeros(_shape_of(arguments[0]), dtype=dtype)
            return _constant(writer, node, name, [blank, *arguments[1:]], keywords)
        if name in _COMPARISONS:
            arguments = _as_compared(node, arguments)
        if name == "index_put" and (filled := _filled(writer, node, arguments, dtype)) is not None:
            return filled
        if (moved := _moved(writer, node, name, arguments, keywords, dtype)) is not None:
            return moved
        if (rule := rule_for(name, writer, dtype)) and _takes(rule, arguments, keywords):
            return rule(*arguments, **keywords)
    raise InputError(f"the operator {node.target} cannot be carried over")


def _as_compared(node: Any, arguments: Sequence[Any]) -> list[Any]:
    """PyTorch rounds both sides to their common type, so float32's 0.1 is not above 0.1."""
    sides = zip(map_arg(node.args, lambda each: each.meta["val"]), arguments, strict=True)
    common = torch.result_type(*(seen if isinstance(x, Live) else x for seen, x in sides))
    return [
        torch.as_tensor(x, dtype=common)
        if common.is_floating_point and not isinstance(x, Live)
        else x
        for x in arguments
    ]


def _filled(writer: Writer, node: Any, arguments: Sequence[Any], dtype: Any) -> Any:
    """x[mask] = a number, for a mask that depends on the tokens."""
    x, (mask, *others), value, *accumulates = arguments
    is_mask = isinstance(mask, Value) and node.args[1][0].meta["val"].dtype == torch.bool
    if not is_mask or others or any(accumulates) or node.args[2].meta["val"].ndim:
        return None
    spread = mask.reshape(*mask.shape, *[1] * (node.meta["val"].ndim - len(mask.shape)))
    return Rules(writer, dtype).where(spread, value, x)


def _takes(rule: Any, arguments: Sequence[Any], keywords: Any) -> bool:
    try:
        signature(rule).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True


def _refuse_chance(node: Any, name: str, arguments: Sequence[Any], keywords: Any) -> None:
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return
    if name == "scaled_dot_product_attention":
        if not (arguments[4] if arguments[4:] else keywords.get("dropout_p")):
            return
    elif "dropout" not in name + str(node.meta.get("torch_fn")):
        raise InputError(f"the operator {node.target} is random")
    raise InputError("dropout is active; call .eval() on the module")


def _constant(writer: Writer, node: Any, name: str, arguments: Sequence[Any], keywords: Any) -> Any:
    given = [x for x in tree_leaves((arguments, keywords)) if isinstance(x, torch.Tensor)]
    if name == "_assert_tensor_metadata":
        return None
    result = node.target(*arguments, **keywords)
    origin = f"{name.strip('_')} in {place_of(node) or 'the module'}", True
    floats = [x for x in given if x.is_floating_point() or x.is_complex()]
    is_widened = name == "_to_copy" and result.itemsize >= given[0].itemsize
    if floats and (name in _COPIES or is_widened):
        origins = [writer.origins.get(address(x), origin) for x in floats]
        origin = max(origins, key=lambda each: each[1])
    for each in tree_leaves(result):
        if isinstance(each, torch.Tensor) and address(each) not in map(address, given):
            writer.origins[address(each)] = origin
            if name.startswith("empty"):  # Whatever is read of it must not vary from run to run.
                each.zero_()
    return result


def _shape_of(x: Live) -> tuple[int, ...]:
    parts = [x] if isinstance(x, Value) else vars(x).values()
    return np.broadcast_shapes(*(part.shape for part in parts))


def _moved(
    writer: Writer, node: Any, name: str, arguments: Sequence[Any], keywords: Any, dtype: Any
) -> Any:
    """None unless the operator only moves entries."""
    first, *rest = arguments
    overload = node.target._overloadname

    def moving(move: Any, *given: Any) -> Live:
        return movement.by_part(writer, move, given or [first], dtype)

    def on_numbers(entries: Any) -> Any:
        return node.target(entries, *rest, **keywords)

    if name in movement.UNCHANGED:
        return first
    if name in ("view", "_unsafe_view", "reshape") and overload == "default":
        return moving(lambda x: x.reshape(*rest[0]))
    if name == "cat":
        return moving(partial(movement.joined, rest[0] if rest else 0), *first)
    if name == "split_with_sizes":
        pieces = range(len(rest[0]))
        return [moving(lambda x, i=i: x.moved(lambda y: on_numbers(y)[i])) for i in pieces]
    if name == "constant_pad_nd":
        pad = partial(torch.nn.functional.pad, pad=rest[0])
        write = partial(movement.written_into, lambda x, fill: pad(x, value=int(fill)))
        return moving(write, first, rest[1] if rest[1:] else 0)
    if name in movement.OF_TWO:
        return _scattered(node, name, list(arguments), keywords, moving)
    if name == "embedding":
        name, rest = "index_select", [0, rest[0]]
        if not isinstance(rest[1], Live):
            return moving(lambda x: x[rest[1]])
    if name not in movement.OF_ONE:
        return None
    if not any(isinstance(x, Live) for x in tree_leaves(rest)):
        return moving(lambda x: x.moved(on_numbers))
    if name == "index":
        if any(
            index is not None and index.meta["val"].dtype == torch.bool for index in node.args[1]
        ):
            raise InputError("how many entries it selects depends on the tokens; use torch.where")
        return moving(lambda x: movement.indexed(x, rest[0], from_the_end=True))
    look_up = movement.gathered if name == "gather" else movement.looked_up
    return moving(lambda x: look_up(x, rest[0], rest[1]))


def _scattered(node: Any, name: str, arguments: list[Any], keywords: Any, moving: Any) -> Any:
    at = movement.OF_TWO[name]
    others = [x for i, x in enumerate(arguments) if i not in (0, at)]
    accumulates = keywords or (name in ("index_put", "scatter") and any(arguments[at + 1 :]))
    is_plain = node.target._overloadname in ("default", "src")
    if accumulates or not is_plain or any(isinstance(x, Live) for x in tree_leaves(others)):
        return None
    if name == "copy" and node.meta["val"].dtype == torch.bool != node.args[1].meta["val"].dtype:
        return None
    if name == "copy":
        shape = (
            arguments[0].shape
            if isinstance(arguments[0], torch.Tensor)
            else _shape_of(arguments[0])
        )
        return moving(lambda x: x.expand(*shape), arguments[1])

    def write(target: Any, source: Any) -> Any:
        return node.target(target, *arguments[1:at], source, *arguments[at + 1 :])

    return moving(partial(movement.written_into, write), arguments[0], arguments[at])
