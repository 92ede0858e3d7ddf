"""Triton's TTIR passes, each as the passes of native/lib/FrontEnd that do its work."""

from collections.abc import Callable
from types import SimpleNamespace

from .mlir.modules import Module


class PassManager:
    def __init__(self, context: object) -> None:
        self.flags: list[str] = []

    def enable_debug(self) -> bool:
        """Whether passes are dumped here. The backend dumps them itself."""
        return False

    def run(self, module: Module, name: str = "") -> None:
        module.transform(self.flags)


def _adding(**passes: tuple[str, ...]) -> SimpleNamespace:
    def adder(name: str) -> Callable[[PassManager], None]:
        def add(manager: PassManager) -> None:
            manager.flags += passes[name]

        add.__name__ = name  # the title of its dump
        return add

    return SimpleNamespace(**{name: adder(name) for name in passes})


common = _adding(
    add_inliner=("--trv-lift-branches", "--trv-inline-calls"),
    add_canonicalizer=("--trv-fold-triton",),
    add_cse=("--cse",),
    add_symbol_dce=("--symbol-dce",),
)
ttir = _adding(
    add_rewrite_tensor_descriptor_to_pointer=("--trv-expand-descriptors",),
    add_combine=("--trv-combine-triton",),
    add_reorder_broadcast=("--trv-delay-broadcasts",),
)
