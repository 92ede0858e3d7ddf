"""Adapts Triton's call of a launcher to `Kernel`. It does not import Triton."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..compilation.binary import Binary
from .arguments import Parameter
from .fast_launch import FastLaunch
from .kernel import Kernel

# A kernel and, unless it takes the arguments as they come, the function that flattens them.
Bound = tuple[Kernel, Callable[[Sequence[Any]], Sequence[Any]] | None]


class Code(NamedTuple):
    """What Triton holds as a kernel's `module` and `function`."""

    content: bytes
    folder: Path | None


class Leaf(NamedTuple):
    """A run-time value among the arguments, which may be tuples of tuples."""

    position: tuple[int, ...]
    name: str
    type: str

    @property
    def is_descriptor(self) -> bool:
        return self.type.startswith("tensordesc")

    def slot_types(self) -> list[str]:
        """Triton's rewrite to pointers makes many arguments of a `tensordesc<fp32[16, 32]>`."""
        if not self.is_descriptor:
            return [self.type]
        element, _, block = self.type.partition("<")[2].partition("[")
        rank = block.partition("]")[0].count(",") + 1
        return [f"*{element}", *["i64"] * 2 * rank, "i1", "i1", *["i32"] * rank, *["i64"] * rank]

    def slot_values(self, arguments: Sequence[Any]) -> list[Any]:
        value: Any = arguments
        for index in self.position:
            value = value[index]
        if not self.is_descriptor:
            return [value]
        layout = [*value.shape, *value.strides]
        return [value.base, *layout, value.padding == "nan", value.round_f32_to_tf32, *layout]


class Launcher:
    def __init__(self, src: Any, metadata: Any) -> None:
        self._metadata = metadata
        self._constants = set(getattr(src, "constants", ()))
        self._names = list(src.fn.arg_names if hasattr(src, "fn") else src.signature)
        self._signature = dict(src.signature)
        parameters = getattr(getattr(src, "fn", None), "params", ())
        self._constexprs = {parameter.name for parameter in parameters if parameter.is_constexpr}
        self._bound: dict[int, Bound] = {}
        self._fast: FastLaunch | None = None

    def with_fast_launch(self) -> Callable[..., None]:
        """Returns a function like this object, but quicker."""
        self._fast = FastLaunch(self)
        return self._fast.launch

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
        kernel, values_of = self._bound.get(len(arguments)) or self._bind(function, len(arguments))
        if enter_hook is not None:
            enter_hook(launch_metadata)
        kernel.launch(x, y, z, values_of(arguments) if values_of else arguments)
        if exit_hook is not None:
            exit_hook(launch_metadata)
        if self._fast and not values_of:
            self._fast.plan(kernel, len(arguments))

    def _bind(self, code: Code, count: int) -> Bound:
        """Loads the kernel for calls with `count` arguments, which may leave out constants."""
        metadata = self._metadata
        declared = [name for name in self._names if name in self._signature]
        unmarked = [name for name in self._names if name not in self._constexprs]
        # The signature also counts as constant what the kernel was specialised for: None, and 1.
        varying = [name for name in declared if self._signature[name] != "constexpr"]
        ways = self._names, declared, unmarked, varying
        if (passed := next((way for way in ways if len(way) == count), None)) is None:
            without = f", or {len(unmarked)} without them" if self._constexprs else ""
            raise TypeError(
                f"kernel {metadata.name} takes {len(self._names)} arguments, constants included"
                f"{without}, not {count}"
            )
        leaves = [
            Leaf((place, *position[1:]), name, kind)
            for place, key in enumerate(passed)
            for position, name, kind in self._leaves(
                (self._names.index(key),), str(key), self._signature.get(key, "constexpr")
            )
        ]
        binary = Binary.from_metadata(metadata, *code)
        return self._bound.setdefault(count, _load(binary, leaves))

    def _leaves(self, at: tuple[int, ...], name: str, kind: Any) -> Iterator[Leaf]:
        if at in self._constants or kind in ("constexpr", None):
            return
        if isinstance(kind, str):
            yield Leaf(at, name, kind)
        else:
            for index, inner in enumerate(kind):
                yield from self._leaves((*at, index), f"{name}[{index}]", inner)


def make_launcher(src: Any, metadata: Any) -> Callable[..., None]:
    launcher = Launcher(src, metadata)
    return launcher if metadata.remote else launcher.with_fast_launch()


def _load(binary: Binary, leaves: Sequence[Leaf]) -> Bound:
    if all(len(leaf.position) == 1 and not leaf.is_descriptor for leaf in leaves):
        return Kernel(binary, [Parameter(name, kind, at[0]) for at, name, kind in leaves]), None

    slots = [(leaf.name, kind) for leaf in leaves for kind in leaf.slot_types()]
    kernel = Kernel(binary, [Parameter(name, kind, i) for i, (name, kind) in enumerate(slots)])
    return kernel, lambda arguments: [v for leaf in leaves for v in leaf.slot_values(arguments)]
