"""Adapts Triton's call of a launcher to `Kernel`. It does not import Triton."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from .arguments import Parameter
from .binary import Binary
from .kernel import Kernel

Position = tuple[int, ...]


class Code(NamedTuple):
    """What Triton holds as a kernel's `module` and `function`."""

    content: bytes
    folder: Path | None


class Launcher:
    def __init__(self, src: Any, metadata: Any) -> None:
        self._metadata = metadata
        self._constants = set(getattr(src, "constants", ()))
        self._names = list(src.fn.arg_names if hasattr(src, "fn") else src.signature)
        self._signature = dict(src.signature)
        self._count = -1
        self._select: Callable[[Sequence[Any]], Sequence[Any]] = tuple
        self._kernel: Kernel | None = None

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        function: Code,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Any,
        exit_hook: Any,
        *arguments: Any,
    ) -> None:
        kernel = self._kernel
        if kernel is None or len(arguments) != self._count:
            kernel = self._bind(function, len(arguments))
        # Triton's hooks are chains, and calling an empty one is not free.
        if enter_hook is not None and getattr(enter_hook, "calls", True):
            enter_hook(launch_metadata)
        kernel.launch((x, y, z), self._select(arguments))
        if exit_hook is not None and getattr(exit_hook, "calls", True):
            exit_hook(launch_metadata)

    def _bind(self, code: Code, count: int) -> Kernel:
        """Works out which of `count` arguments reach the kernel, and loads it."""
        metadata = self._metadata
        declared = [name for name in self._names if name in self._signature]
        if count not in (len(self._names), len(declared)):
            raise TypeError(
                f"kernel {metadata.name} takes {len(self._names)} arguments, constants included, "
                f"not {count}"
            )
        passed = self._names if count == len(self._names) else declared
        leaves = [
            ((place, *position[1:]), Parameter(name, kind))
            for place, key in enumerate(passed)
            for position, name, kind in self._leaves(
                (self._names.index(key),), str(key), self._signature.get(key, "constexpr")
            )
        ]
        self._select = _selector(leaves, count)
        if self._kernel is None:
            binary = Binary(
                name=metadata.name,
                symbol=metadata.symbol,
                arena_bytes=metadata.arena_bytes,
                code=code.content,
                march=metadata.march,
                emulated=metadata.emulated,
                prints=metadata.prints,
                folder=code.folder,
            )
            self._kernel = Kernel(binary, [p for _, leaf in leaves for p in _expand(leaf)])
        self._count = count
        return self._kernel

    def _leaves(self, at: Position, name: str, kind: Any) -> Iterator[tuple[Position, str, str]]:
        """The run-time values in an argument, which may be a tuple of tuples."""
        if at in self._constants or kind in ("constexpr", None):
            return
        if isinstance(kind, str):
            yield at, name, kind
        else:
            for index, inner in enumerate(kind):
                yield from self._leaves((*at, index), f"{name}[{index}]", inner)


def _selector(
    leaves: Sequence[tuple[Position, Parameter]], count: int
) -> Callable[[Sequence[Any]], Sequence[Any]]:
    if all(len(position) == 1 and not _is_descriptor(leaf) for position, leaf in leaves):
        places = {position[0] for position, _ in leaves}
        wanted = [place in places for place in range(count)]
        return lambda arguments: tuple(compress(arguments, wanted))

    def flatten(arguments: Sequence[Any]) -> list[Any]:
        values: list[Any] = []
        for position, leaf in leaves:
            value: Any = arguments
            for index in position:
                value = value[index]
            values += _descriptor_fields(value) if _is_descriptor(leaf) else [value]
        return values

    return flatten


def _is_descriptor(parameter: Parameter) -> bool:
    return parameter.type.startswith("tensordesc")


def _expand(parameter: Parameter) -> list[Parameter]:
    """The arguments that Triton's rewrite to pointers makes of `tensordesc<fp32[16, 32]>`."""
    if not _is_descriptor(parameter):
        return [parameter]
    element, _, block = parameter.type.partition("<")[2].partition("[")
    rank = block.partition("]")[0].count(",") + 1
    kinds = [f"*{element}", *["i64"] * 2 * rank, "i1", "i1", *["i32"] * rank, *["i64"] * rank]
    return [Parameter(parameter.name, kind) for kind in kinds]


def _descriptor_fields(descriptor: Any) -> list[Any]:
    layout = [*descriptor.shape, *descriptor.strides]
    return [
        descriptor.base,
        *layout,
        descriptor.padding == "nan",
        descriptor.round_f32_to_tf32,
        *layout,
    ]
