"""Lets a script written for a GPU make its tensors: all that asks for CUDA gets the CPU."""

import re
from types import SimpleNamespace
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_CUDA = re.compile(r"cuda(:\d+)?")
_IS_CUDA = torch.Tensor.is_cuda.__get__


def _on_cpu(value: Any) -> Any:
    if isinstance(value, str | torch.device) and _CUDA.fullmatch(str(value)):
        return "cpu"
    return value


class _CudaOnCpu(TorchFunctionMode):  # type: ignore[misc]
    # Fake CUDA tensors would keep their device, but a CPU build of torch cannot slice them.
    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if function == _IS_CUDA:
            return True
        if function is torch.Tensor.to and args[1:] and isinstance(args[1], int):
            args = (args[0], "cpu", *args[2:])
        named = {name: _on_cpu(value) for name, value in (kwargs or {}).items()}
        named.pop("pin_memory", None)
        if isinstance(named.get("device"), int):
            named["device"] = "cpu"
        return function(*map(_on_cpu, args), **named)


class _Nothing:
    """A device guard, a stream or an event."""

    cuda_stream = 0

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        pass

    def elapsed_time(self, end: object) -> float:
        return 1.0

    record = synchronize = wait_stream = __init__


def install() -> None:
    """For the rest of the process."""
    # An ordinary GPU, for scripts that size their grids by it.
    properties = SimpleNamespace(
        name="RISC-V", major=8, minor=0, multi_processor_count=8, total_memory=1 << 34, warp_size=32
    )
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_name": properties.name,
        "get_device_capability": (properties.major, properties.minor),
        "get_device_properties": properties,
        "current_stream": _Nothing(),
        **dict.fromkeys(["synchronize", "set_device", "empty_cache"]),
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    for name in ("device", "stream", "Stream", "Event"):
        setattr(torch.cuda, name, type(name, (_Nothing,), {}))

    for owner in (torch.Tensor, torch.nn.Module):
        owner.cuda = lambda self, *args, **kwargs: self
    torch.Tensor.pin_memory = lambda self, *args, **kwargs: self
    torch.set_default_device = lambda device: None
    generator = torch.Generator
    torch.Generator = type(
        "Generator", (generator,), {"__new__": lambda cls, device="cpu": generator()}
    )
    _CudaOnCpu().__enter__()
