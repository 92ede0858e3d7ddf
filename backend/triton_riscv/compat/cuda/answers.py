"""`torch.cuda`, answering for one ordinary GPU whose multiprocessors are the launch's threads."""

import contextlib
import functools
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from .tensors import GPU, is_asked_by_a_library

_NAME, _CAPABILITY = "RISC-V", (8, 0)
_PAGE = os.sysconf("SC_PAGE_SIZE")
_MEMORY = os.sysconf("SC_PHYS_PAGES") * _PAGE
_ZERO = (
    *("current_device", "memory_allocated", "max_memory_allocated"),
    *("memory_reserved", "max_memory_reserved"),
    *("_exchange_device", "_maybe_exchange_device"),
)
_NO_EFFECT = (
    *("init", "synchronize", "set_device", "set_stream", "empty_cache", "ipc_collect"),
    *("reset_peak_memory_stats", "reset_max_memory_allocated"),
)
_GUARDS = ("device", "device_of", "_DeviceGuard", "stream", "StreamContext")


def _properties(device: object = None) -> SimpleNamespace:
    from triton_riscv.driver import Utils

    ours = Utils().get_device_properties()
    return SimpleNamespace(
        name=_NAME,
        major=_CAPABILITY[0],
        minor=_CAPABILITY[1],
        total_memory=_MEMORY,
        multi_processor_count=ours["multiprocessor_count"],
        warp_size=ours["warpSize"],
        regs_per_multiprocessor=ours["max_num_regs"],
        shared_memory_per_block=ours["max_shared_mem"],
        shared_memory_per_block_optin=ours["max_shared_mem"],
        shared_memory_per_multiprocessor=ours["max_shared_mem"],
        max_threads_per_block=1024,
        max_threads_per_multi_processor=2048,
        L2_cache_size=1 << 20,
        is_integrated=1,
        is_multi_gpu_board=0,
        gcnArchName=_NAME,
    )


def _always(answer: object) -> Callable[..., Any]:
    return lambda *args, **kwargs: answer


class _Guard(contextlib.ContextDecorator):
    """Selects a device or a stream, of which there is only one."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: object) -> None:
        pass


class Event:
    def __init__(self, *args: object, **kwargs: object) -> None:
        from triton_riscv.launch import timing

        self._event = timing.Event()

    def record(self, stream: object = None) -> None:
        self._event.record()

    def elapsed_time(self, end: "Event") -> float:
        return self._event.elapsed_time(end._event)

    synchronize = wait = _always(None)
    query = _always(True)


class Stream(_Guard):
    """A launch has ended when it returns, so nothing is ever queued."""

    cuda_stream, device, device_index = 0, GPU, 0

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    synchronize = wait_stream = wait_event = _always(None)
    query = _always(True)


class _NoGraph:
    def __init__(self, *args: object, **kwargs: object) -> None:
        raise NotImplementedError("CUDA graphs cannot be recorded while the CPU stands in for CUDA")


def _empty_strided(device: Any) -> Callable[..., Any]:
    return lambda size, stride, dtype: torch.empty_strided(size, stride, dtype=dtype, device=device)


def _answer_generated_code() -> None:
    """The private names that Inductor writes into its wrappers, which people publish as kernels."""
    torch._C._cuda_getCurrentRawStream = _always(Stream.cuda_stream)
    guards = torch._C._dynamo.guards
    guards._empty_strided_cuda = _empty_strided(GPU)
    guards._empty_strided_cpu_pinned = _empty_strided("cpu")


def _autocast_on_the_cpu() -> None:
    original = torch.autocast.__init__

    @functools.wraps(original)
    def construct(self: Any, device_type: str, dtype: Any = None, *args: Any, **kw: Any) -> None:
        if device_type == "cuda":
            device_type, dtype = "cpu", dtype or torch.get_autocast_dtype("cuda")
        original(self, device_type, dtype, *args, **kw)

    torch.autocast.__init__ = construct


def install() -> None:
    stream = Stream()
    fixed = {
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "get_device_name": _NAME,
        "get_device_capability": _CAPABILITY,
        "memory_summary": "The CPU stands in for CUDA, and its memory is not counted.",
        "current_stream": stream,
        "default_stream": stream,
        **dict.fromkeys(_ZERO, 0),
        **dict.fromkeys(_NO_EFFECT),
    }
    answers: dict[str, Any] = {name: _always(answer) for name, answer in fixed.items()}
    answers |= {
        "is_available": lambda: not is_asked_by_a_library(),
        "is_initialized": lambda: not is_asked_by_a_library(),
        "get_arch_list": lambda: ["sm_{}{}".format(*_CAPABILITY)],
        "CUDAGraph": _NoGraph,
        "device_count": lambda: int(not is_asked_by_a_library()),
        "get_device_properties": _properties,
        "mem_get_info": lambda device=None: (os.sysconf("SC_AVPHYS_PAGES") * _PAGE, _MEMORY),
        "Event": Event,
        "Stream": Stream,
        "ExternalStream": Stream,
        **{name: type(name, (_Guard,), {}) for name in _GUARDS},
    }
    vars(torch.cuda).update(answers)
    vars(torch.cuda.nvtx).update(dict.fromkeys(["range_push", "range_pop", "mark"], _always(0)))
    _answer_generated_code()
    _autocast_on_the_cpu()
