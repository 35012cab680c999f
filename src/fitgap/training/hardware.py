"""Choose the device, and the precision that is fastest on it."""

import torch

from fitgap.errors import InputError


def find_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} here. Try --device cpu."
        ) from error
    return device


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where the CPU multiplies it natively; elsewhere it is slower than float32."""
    native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native and torch.backends.mkldnn.is_available() else torch.float32
