"""Calling a user's module, and having torch.export record its operators, with one-line errors."""

import io
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from traceback import extract_tb
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from exactformer.errors import InputError, brief

_KEPT_WHOLE = (
    "scaled_dot_product_attention",
    "_safe_softmax",
    "silu",
    "one_hot",
    "rms_norm",
    "logsumexp",
)
"""Their decompositions compare with −∞, take a rounded root of the scale, assert, or hide that
the operator is one kernel."""
_OURS = (Path(torch.__file__).parent, Path(__file__).parent)


class Logits(torch.nn.Module):  # type: ignore[misc]
    """The module's logits, wherever in its result they are."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, tokens: Any) -> Any:
        result = self.module(tokens)
        result = result[0] if isinstance(result, tuple | list) and result else result
        return getattr(result, "logits", result)


def logits_of(module: Logits, tokens: Any, vocabulary: int) -> Any:
    """By row."""
    length = len(tokens)
    with _failing_in_a_line(f"on {length} tokens it raises"), torch.no_grad():
        logits = module(torch.as_tensor(tokens)[None].clone())
    shapes = [(1, length, vocabulary), (1, 1, vocabulary), (1, vocabulary)]
    if not isinstance(logits, torch.Tensor):
        raise InputError(f"it gives {brief(logits)}, and no tensor of logits")
    if tuple(logits.shape) not in shapes or not logits.is_floating_point():
        raise InputError(
            f"on {length} tokens it gives {logits.dtype} of shape {tuple(logits.shape)}, but "
            f"logits are floats of shape {', '.join(map(str, shapes[:2]))} or {shapes[2]}"
        )
    return logits.reshape(-1, vocabulary)


def exports(module: Logits, vocabulary: int, longest: int) -> Iterator[tuple[int, Any]]:
    """For each length that the module takes, from the longest down.

    One export serves many lengths only if PyTorch can show that it is right for all of them. It
    cannot where the module branches on the length, and at times where it takes all of a table.
    """
    shared = None
    for length in range(longest, 0, -1):
        if shared is None and length > max(2, longest - 2):
            with suppress(InputError):
                shared = _exported(module, length, torch.export.Dim("n", min=2, max=length))
        try:
            logits_of(module, [0] * length, vocabulary)
        except InputError:
            if length == longest:
                raise
            continue
        yield length, shared if shared and length > 1 else _exported(module, length)


def _exported(module: Logits, length: int, lengths: Any = None) -> Any:
    example, shapes = torch.zeros(1, length, dtype=torch.long), lengths and ({1: lengths},)
    with _failing_in_a_line("torch.export cannot record it:"), _silence(), torch.no_grad():
        recorded = torch.export.export(module, (example,), dynamic_shapes=shapes, strict=False)
        table = torch.export.default_decompositions()
        for name in _KEPT_WHOLE:
            table.pop(getattr(torch.ops.aten, name).default, None)
        recorded = recorded.run_decompositions(table)
    for output in recorded.graph_signature.output_specs:
        if output.kind.name != "USER_OUTPUT":
            name = str(output.target).removeprefix("module.")
            raise InputError(f"it changes {name} as it runs; does it need .eval()?")
    return recorded


@contextmanager
def _silence() -> Iterator[None]:
    """An export that fails prints its whole graph."""
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.CRITICAL)
    try:
        with redirect_stdout(sink), redirect_stderr(sink), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)


@contextmanager
def _failing_in_a_line(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        frames = [(x.filename, x.lineno) for x in extract_tb(error.__traceback__)]
        cause = f"{what} {type(error).__name__}: {[*str(error).strip().splitlines(), ''][0][:200]}"
        if isinstance(error, GuardOnDataDependentSymNode):
            cause = "it branches in Python on a value that depends on the tokens; use torch.where"
        raise InputError(": ".join(filter(None, [_line(frames), cause]))) from None


def place_of(node: Any) -> str:
    """The submodule that an operator is in, and the last line of the module's own code."""
    if "place" not in node.meta:
        paths = [path for path, _ in node.meta.get("nn_module_stack", {}).values()]
        path = re.sub(r"^module\.?", "", paths[-1]) if paths else ""
        line = _line(re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or ""))
        node.meta["place"] = f"{path} ({line})" if path and line else path or line
    return str(node.meta["place"])


def _line(frames: list[tuple[str, Any]]) -> str:
    for file, line in reversed(frames):
        is_library = any(map(Path(file).is_relative_to, _OURS)) or file.endswith("contextlib.py")
        if not is_library and not file.startswith("<eval"):
            return f"{Path(file).name}, line {line}"
    return ""
