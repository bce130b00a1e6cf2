"""Where torch runs, and at what precision."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from splicelib import InputError

_REFERENCE = ContextVar("reference", default=False)


@contextmanager
def reference() -> Iterator[None]:
    """Compute on the CPU in float32 for a while: the arithmetic that every machine shares."""
    token = _REFERENCE.set(True)
    try:
        yield
    finally:
        _REFERENCE.reset(token)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch and BLAS to one thread. Several wait on each other when the cores are busy."""
    threads = torch.get_num_threads()
    with threadpool_limits(1):
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@cache
def _gpu_works() -> bool:
    """Try the GPU. If there is one that this PyTorch cannot use, say why, once."""
    if torch.cuda.is_available():
        try:
            return bool(torch.ones(1, device="cuda").add(1).item())
        except RuntimeError as error:  # as when PyTorch has no code for so old or new a card
            cause = str(error).splitlines()[0]
    elif os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not shutil.which("nvidia-smi"):
        return False
    elif torch.version.cuda:
        cause = f"it needs a card and a driver for CUDA {torch.version.cuda}; see nvidia-smi"
    else:
        cause = "it was built without CUDA"
    print(
        f"Using the CPU. PyTorch {torch.__version__} cannot use the GPU: {cause}", file=sys.stderr
    )
    return False


def default() -> torch.device:
    """Return the GPU if there is one. Set ``CUDA_VISIBLE_DEVICES=""`` to stay on the CPU."""
    if _REFERENCE.get():
        return torch.device("cpu")
    if os.environ.get("SPLICELIB_REQUIRE_CUDA") and not _gpu_works():
        raise InputError("SPLICELIB_REQUIRE_CUDA is set, but torch finds no CUDA device")
    return torch.device("cuda" if _gpu_works() else "cpu")


def full_precision(device: torch.device) -> AbstractContextManager:
    """Keep a GPU's convolutions in float32. By default they round to TF32, with 10 bits."""
    if device.type != "cuda":
        return nullcontext()
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)


def scatter_add(totals: Tensor, dim: int, places: Tensor, values: Tensor) -> Tensor:
    """Add values into their places, always in one order. A GPU would take them as they come."""
    if totals.is_cpu or torch.are_deterministic_algorithms_enabled():
        return totals.scatter_add_(dim, places, values)
    torch.use_deterministic_algorithms(True)
    try:
        return totals.scatter_add_(dim, places, values)
    finally:
        torch.use_deterministic_algorithms(False)


def describe() -> str:
    """Name the device and the precision, for a record."""
    name = torch.cuda.get_device_name() if default().type == "cuda" else "CPU"
    return f"{name}, {str(precision(default())).removeprefix('torch.')}"


def has_bfloat16() -> bool:
    """Tell whether this CPU multiplies bfloat16 itself. Emulated, it is slower than float32."""
    return not _REFERENCE.get() and torch.cpu._is_avx512_bf16_supported()


def precision(device: torch.device) -> torch.dtype:
    """Return the type of matrix products: bfloat16 on the CPUs and GPUs where that pays."""
    pays = (
        torch.cuda.get_device_capability(device)[0] >= 8
        if device.type == "cuda"
        else has_bfloat16()
    )
    return torch.bfloat16 if pays else torch.float32


def mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context that runs matrix products at the device's ``precision``."""
    return torch.autocast(device.type, torch.bfloat16, precision(device) == torch.bfloat16)


def any_shape(device: torch.device) -> AbstractContextManager:
    """Convolve without cuDNN, which plans anew for each shape of photo, for longer than it runs."""
    return torch.backends.cudnn.flags(enabled=False) if device.type == "cuda" else nullcontext()
