"""PyTorch itself, which is optional, and the numbers in its tensors."""

from typing import Any

from exactformer.errors import InputError


def import_torch() -> Any:
    try:
        import torch
    except ImportError:
        raise InputError("PyTorch is not installed; install exactformer[torch]") from None
    return torch


def array_of(tensor: Any) -> Any:
    torch = import_torch()
    plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    if not plain or tensor.is_meta or tensor.is_quantized:
        raise InputError("only a plain dense tensor with values can be carried over")
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.dtype not in (torch.float64, torch.float16):
        tensor = tensor.float()  # NumPy lacks bfloat16 and the 8-bit floats.
    return tensor.numpy()
