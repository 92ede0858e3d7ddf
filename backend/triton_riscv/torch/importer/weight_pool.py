"""The weights and the state of functions that are lowered together, each once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ...errors import CompileError
from ...model_ir.ir import Buffer, BufferKind, DType, Origin, View
from ..inductor.graphs import real_tensors
from ..mapped import Spill, flat_view, release_pages
from ..passes.constants import Fold, FoldCache


class FoundStateError(Exception):
    """A function changes what an earlier one took for a constant. All must be lowered again."""


class _Folded(NamedTuple):
    fold: Fold
    weights: Sequence[Tensor]


def dtype_of(tensor: Tensor) -> DType:
    return DType(str(tensor.dtype).removeprefix("torch."), tensor.dtype.itemsize)


class WeightPool:
    def __init__(
        self,
        tensors: Mapping[str, Tensor] | None = None,
        spill: Spill | None = None,
        on_folded: Callable[[int], None] = lambda size: None,
        origins: Mapping[int, Origin] | None = None,
    ) -> None:
        """`tensors` are the module's, by their paths. `spill` takes the folded constants, and
        `on_folded` hears how many bytes they have so far. `origins` describe, by their addresses,
        the tensors that were packed before tracing.
        """
        named = reversed(list((tensors or {}).items()))
        self._paths = {
            each.data_ptr(): path for path, each in named if each.layout == torch.strided
        }
        self._spill, self._on_folded, self._origins = spill, on_folded, origins or {}
        self._cache = FoldCache(frozen=True)
        self._folded_bytes = 0
        self._tensors: dict[object, Tensor] = {}
        self._buffers: dict[int, Buffer] = {}
        self._contents: dict[Buffer, Tensor] = {}
        self._mutated: dict[int, bool] = {}
        self._folds: dict[int, _Folded] = {}

    def first(self, tensor: Tensor) -> Tensor:
        """The first tensor seen of these same elements."""
        key = tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
        return self._tensors.setdefault(key, tensor)

    def note(self, tensor: Tensor, mutated: bool) -> bool:
        """Returns whether it is state: whether this function or an earlier one changes it."""
        key = id(self.first(tensor))
        if not self._mutated.setdefault(key, mutated) and mutated:
            self._mutated[key] = True
            self._buffers.pop(key, None)
            raise FoundStateError
        return self._mutated[key]

    def fold(self, fold: Fold, weights: Sequence[Tensor]) -> Tensor:
        folded = fold(weights, self._cache)
        if self._spill:
            self._spill.move(folded)
            release_pages()
        folded = self.first(folded)
        if id(folded) not in self._folds:
            self._folded_bytes += folded.nbytes
            self._on_folded(self._folded_bytes)
        self._folds[id(folded)] = _Folded(fold, weights)
        return folded

    def view(self, tensor: Tensor) -> View:
        tensor = self.first(tensor)
        if id(tensor) not in self._buffers:
            with real_tensors():
                flat = flat_view(tensor)
                data = flat.view(torch.uint8).numpy()
            kind: BufferKind = "state" if self._mutated.get(id(tensor)) else "constant"
            buffer = Buffer(kind, dtype_of(tensor), len(flat), data, self._origin(tensor))
            self._buffers[id(tensor)], self._contents[buffer] = buffer, tensor
        return View(self._buffers[id(tensor)], tuple(tensor.shape), tensor.stride())

    def counterpart(self, buffer: Buffer, others: Mapping[int, Tensor]) -> Buffer:
        """What it would be with other weights, given by the `id` of the first of each."""
        tensor = self._contents[buffer]
        if id(tensor) in others:
            other = others[id(tensor)]
        elif folded := self._folds.get(id(tensor)):
            other = self.fold(folded.fold, [others[id(weight)] for weight in folded.weights])
        else:
            raise CompileError(
                f"cannot tell from which weights a layer's {list(tensor.shape)} was made"
            )
        self.note(other, buffer.kind == "state")
        return self.view(other).buffer

    def _origin(self, tensor: Tensor) -> Origin:
        folded = self._folds.get(id(tensor))
        sources = folded.weights if folded else [tensor]
        known = [self._origins[at] for each in sources if (at := each.data_ptr()) in self._origins]
        if len(known) == len(sources):  # several are linear layers that were merged
            shape = (sum(each.shape[0] for each in known), *known[0].shape[1:])
            return replace(known[0], names=tuple(each.names[0] for each in known), shape=shape)
        names = tuple(self._paths.get(each.data_ptr(), "(literal)") for each in sources)
        form = folded.fold.format_and_field() if folded else ()
        return Origin(names, tuple(sources[0].shape), *form)
