"""Choose the device, and the precision that is fastest on it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from fitgap.errors import InputError
from fitgap.training.networks.base import Network

AUTO = "auto"
SMALL_CARD = 16 * 10**9  # bytes, assumed of a cluster's GPUs; too large a population splits


def find_device(name: str) -> torch.device:
    if name == AUTO:
        with suppress(InputError):  # a card may be there, but too old or taken
            return find_device("cuda" if torch.cuda.is_available() else "cpu")
        name = "cpu"
    try:
        (probe := torch.zeros(1, device=name)).item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(
            f"PyTorch cannot use the device {name!r} here. Try --device cpu."
        ) from error
    return probe.device


def memory_of(device: torch.device) -> int | None:
    """A GPU's, in all. What is free would give a resumed run another plan."""
    return (
        int(torch.cuda.get_device_properties(device).total_memory)
        if device.type == "cuda"
        else None
    )


def describe(device: torch.device) -> tuple[str, ...]:
    """What decides the last bits of a result."""
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return str(torch.__version__), torch.backends.cpu.get_cpu_capability(), card


def training_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 only where it is multiplied natively; elsewhere it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        native = native and torch.backends.mkldnn.is_available()
    return torch.bfloat16 if native else torch.float32


def dtype_for(network: Network, device: torch.device) -> torch.dtype:
    """On a GPU, small networks wait on the launch of each kernel, and casts would add more."""
    gains = network.rounds and (device.type == "cpu" or not network.batched)
    return training_dtype(device) if gains else torch.float32


@contextmanager
def repeatable() -> Iterator[None]:
    """cuDNN would otherwise pick kernels whose sums differ from run to run."""
    cudnn = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.deterministic
    cudnn.benchmark, cudnn.deterministic = False, True
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic = before
