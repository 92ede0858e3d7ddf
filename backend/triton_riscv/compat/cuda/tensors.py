"""All tensors are in the CPU's memory, and those that a GPU would hold say that it does.

Fake CUDA tensors would keep their device, but a CPU build of torch cannot slice them. So a mark on
a storage stands for the device. It passes from an operator's inputs to its results, and a move
between marked and unmarked memory is a copy, as on a GPU.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction
from torch.overrides import TorchFunctionMode
from torch.utils import _device

Function = Callable[..., Any]

GPU = torch.device("cuda", 0)
_MARK = "stands_for_cuda"
_SEE_THE_CPU = frozenset({"torch", "triton", "triton_riscv"})
_ANSWERS = {
    torch.Tensor.device.__get__: GPU,
    torch.Tensor.is_cuda.__get__: True,
    torch.Tensor.is_cpu.__get__: False,
    torch.Tensor.get_device: 0,
}
_MOVES = (torch.Tensor.to, torch.Tensor.cuda, torch.Tensor.cpu, torch.Tensor.type_as)
_TAKE_DATA = (torch.as_tensor, torch.asarray)


def is_asked_by_a_library() -> bool:
    """torch, Triton and the backend must go on seeing the CPU that they really work on."""
    frame: Any = sys._getframe(1)
    while frame.f_back and (
        frame.f_globals.get("__package__") == __package__
        or frame.f_code.co_name == "__torch_function__"
    ):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__")).partition(".")[0] in _SEE_THE_CPU


def names_cuda(value: Any) -> bool:
    if isinstance(value, torch.device):
        return bool(value.type == "cuda")
    return isinstance(value, str) and (value == "cuda" or value.startswith("cuda:"))


def _storages(value: Any) -> Iterator[Any]:
    if isinstance(value, tuple | list):
        for item in value:
            if isinstance(item, torch.Tensor | tuple | list):
                yield from _storages(item)
    elif isinstance(value, torch.Tensor) and torch._C._has_storage(value):
        yield value.untyped_storage()


def is_marked(value: Any) -> bool:
    return any(hasattr(storage, _MARK) for storage in _storages(value))


def _mark(value: Any, but: list[Any]) -> Any:
    for storage in _storages(value):
        if not any(storage is other for other in but):
            setattr(storage, _MARK, True)
    return value


def _wants_cuda(device: Any) -> bool:
    return names_cuda(device) or type(device) is int


def _move(function: Function, tensor: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """`to` and its kin."""
    was_marked = to_cuda = is_marked(tensor)
    device = kwargs.get("device", args[0] if args else None)
    if function is torch.Tensor.cuda or function is torch.Tensor.cpu:
        to_cuda = function is torch.Tensor.cuda
        layout = kwargs.get("memory_format", torch.preserve_format)
        function, args, kwargs = torch.Tensor.to, (), {"memory_format": layout}
    elif isinstance(device, torch.Tensor):
        to_cuda = is_marked(device)
    elif _wants_cuda(device):
        to_cuda = True
        if "device" in kwargs:
            kwargs = kwargs | {"device": "cpu"}
        else:
            args = ("cpu", *args[1:])
    elif isinstance(device, str | torch.device) and not is_asked_by_a_library():
        to_cuda = False
    result = function(tensor, *args, **kwargs)
    if result is tensor and to_cuda != was_marked:
        result = tensor.clone()
    return _mark(result, []) if to_cuda else result


def _hook_on_the_device(hook: Function) -> Function:
    return lambda gradient: hook(_mark(gradient, []))


def _call(function: Function, args: Any, kwargs: dict[str, Any]) -> Any:
    if function is torch.device:
        return (
            function("cuda", *args) if args and type(args[0]) is int else function(*args, **kwargs)
        )
    if function in _ANSWERS and is_marked(args[0]) and not is_asked_by_a_library():
        return _ANSWERS[function]
    if function in _MOVES:
        return _move(function, args[0], args[1:], kwargs)
    if function is torch.Tensor.register_hook and is_marked(args[0]):
        return function(args[0], _hook_on_the_device(args[1]))
    if hasattr(kwargs.get("generator"), "on_cpu"):
        kwargs = kwargs | {"generator": kwargs["generator"].on_cpu}
    device = kwargs.get("device")
    wants_cuda = _wants_cuda(device)
    if wants_cuda or "pin_memory" in kwargs:
        kwargs = {name: value for name, value in kwargs.items() if name != "pin_memory"}
        kwargs |= {"device": "cpu"} if wants_cuda else {}
    inputs = list(_storages([args, list(kwargs.values())]))
    result = function(*args, **kwargs)
    if wants_cuda and function in _TAKE_DATA and not is_marked(result):
        result = result.clone()  # it may share the memory of a tensor or an array
    follows_inputs = device is None and any(hasattr(storage, _MARK) for storage in inputs)
    return _mark(result, inputs) if wants_cuda or follows_inputs else result


class _CudaOnCpu(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Function, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if not torch.compiler.is_compiling():
            return _call(function, args, kwargs)
        # Dynamo traces this, and could not follow the marks.
        if function is torch.Tensor.cuda:
            return args[0]
        kwargs = {name: "cpu" if names_cuda(value) else value for name, value in kwargs.items()}
        return function(*("cpu" if names_cuda(value) else value for value in args), **kwargs)


def in_the_mode(function: Function) -> Function:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        with _CudaOnCpu():
            return function(*args, **kwargs)

    return call


def _reach_backward_and_threads() -> None:
    """torch sets a mode aside during `backward`, and keeps it from new threads."""
    apply, start = BackwardCFunction.apply, threading.Thread.start

    def backward(context: Any, *gradients: Any) -> Any:
        with torch._C.DisableTorchFunction():
            _mark(gradients, [])
        return apply(context, *gradients)

    def start_in_the_mode(thread: Any) -> None:
        thread.run = in_the_mode(thread.run)
        start(thread)

    torch.autograd._engine_run_backward = in_the_mode(torch.autograd._engine_run_backward)
    BackwardCFunction.apply = backward
    threading.Thread.start = start_in_the_mode  # type: ignore[assignment]


@functools.cache
def _reach_compiled_graphs() -> None:
    """Inductor's code makes its results with no operator that the mode could see."""
    from torch._inductor.output_code import CompiledFxGraph

    original = CompiledFxGraph.__call__

    def call(graph: Any, inputs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            storages = list(_storages(inputs))  # now, since the graph empties the list
            on_cpu = [storage for storage in storages if not hasattr(storage, _MARK)]
            any_marked = len(on_cpu) < len(storages)
            del storages
            results = original(graph, inputs)
            return _mark(results, on_cpu) if any_marked else results

    CompiledFxGraph.__call__ = call


def _reach_torch_compile() -> None:
    original = torch.compile

    @functools.wraps(original)
    def compile(*args: Any, **kwargs: Any) -> Any:
        _reach_compiled_graphs()  # not before, as Inductor takes seconds to import
        return original(*args, **kwargs)

    torch.compile = compile


def _reach_the_default_device() -> None:
    """Its mode lies below ours, so it names the device after we have looked."""
    original = _device.DeviceContext.__torch_function__

    def __torch_function__(
        mode: Any, function: Function, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        is_implied = function in _device._device_constructors() and kwargs.get("device") is None
        if is_implied and mode.device.type == "cuda":
            return _call(function, args, kwargs | {"device": GPU})
        return original(mode, function, types, args, kwargs)

    _device.DeviceContext.__torch_function__ = __torch_function__


def _restore(storage: Any, location: str) -> Any:
    if not names_cuda(location):
        return None
    setattr(storage, _MARK, True)
    return storage


def install() -> None:
    torch.Tensor.pin_memory = lambda tensor, device=None: tensor.clone()
    torch.Tensor.record_stream = lambda tensor, stream: None
    torch.serialization.register_package(0, lambda storage: None, _restore)
    _reach_backward_and_threads()
    _reach_torch_compile()
    _reach_the_default_device()
    _CudaOnCpu().__enter__()
