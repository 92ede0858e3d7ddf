"""Notes in each node of a traced graph which module made it, for profiles and listings."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType

from torch import nn
from torch.fx import Node, traceback

_KEY = "triton_riscv_module"


class ModulePaths:
    """torch records only the traced root's children, and we trace a module inside a holder."""

    def __init__(self, root: nn.Module) -> None:
        self._paths = {id(module): path for path, module in root.named_modules()}

    @contextlib.contextmanager
    def annotating(self) -> Iterator[None]:
        """Nodes that are made meanwhile get the path of the innermost module that is running."""
        with traceback.preserve_node_meta(), traceback.annotate({_KEY: self._running()}):
            yield

    def _running(self) -> str:
        """From the stack, since a hook would change what some modules do."""
        frame: FrameType | None = sys._getframe()
        while frame:
            is_call = frame.f_code is nn.Module._call_impl.__code__
            if is_call and id(frame.f_locals["self"]) in self._paths:
                return str(self._paths[id(frame.f_locals["self"])])
            frame = frame.f_back
        return ""


def module_of(node: Node) -> str | None:
    path: str | None = node.meta.get("custom", {}).get(_KEY)
    return path


def copy_module(source: Node, node: Node) -> None:
    if (path := module_of(source)) is not None:
        node.meta["custom"] = {_KEY: path}
