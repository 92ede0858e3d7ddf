"""Runs Triton's own passes so that their dumps join ours.

Triton holds MLIR_DUMP_PATH open with a buffer and an offset of its own, so what it wrote there
would overwrite ours. We therefore keep it from dumping, and print for it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from triton._C.libtriton import ir

from . import switches
from .dumps import Dump

AddPass = Callable[[Any], None]


def run_passes(module: Any, additions: Sequence[AddPass]) -> None:
    if not (switches.dumps_passes() and switches.dumps_passes_of(str(module))):
        _run(module, additions)
        return
    dumps = []
    try:
        for add in additions:
            name = "Triton's " + add.__name__.removeprefix("add_").replace("_", "-")
            dumps.append(Dump("Before", name, str(module)))
            _run(module, [add])
            dumps.append(Dump("After", name, str(module)))
    finally:
        switches.show_passes(dumps)


def _run(module: Any, additions: Sequence[AddPass]) -> None:
    manager = ir.pass_manager(module.context)
    if not switches.dumps_passes():
        manager.enable_debug()
    for add in additions:
        add(manager)
    manager.run(module, "make_ttir")
