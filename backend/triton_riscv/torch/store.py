"""The weights and the state of programs that are lowered together, each once."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import CompileError
from ..kernels.operands import Tensor
from .constants import FoldCache, Recipe
from .mapped import Spill, flat_view, release_pages
from .program import Buffer, View


class FoundStateError(Exception):
    """A program changes what an earlier one took for a constant. All must be lowered again."""


class Store:
    def __init__(
        self, spill: Spill | None = None, on_folded: Callable[[int], None] = lambda size: None
    ) -> None:
        """`spill` takes the folded constants. `on_folded` hears how many bytes they have so far."""
        self._spill, self._on_folded = spill, on_folded
        self._cache = FoldCache(frozen=True)
        self._folded_bytes = 0
        self._tensors: dict[Any, Tensor] = {}
        self._buffers: dict[int, Buffer] = {}
        self._contents: dict[Buffer, Tensor] = {}
        self._mutated: dict[int, bool] = {}
        self._recipes: dict[int, tuple[Recipe, Sequence[Tensor]]] = {}

    def first(self, tensor: Tensor) -> Tensor:
        """The first tensor seen of these same elements."""
        key = tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()
        return self._tensors.setdefault(key, tensor)

    def note(self, tensor: Tensor, mutated: bool) -> bool:
        """Returns whether it is state: whether this program or an earlier one changes it."""
        key = id(self.first(tensor))
        if not self._mutated.setdefault(key, mutated) and mutated:
            self._mutated[key] = True
            self._buffers.pop(key, None)
            raise FoundStateError
        return self._mutated[key]

    def fold(self, recipe: Recipe, weights: Sequence[Tensor]) -> Tensor:
        folded = recipe(weights, self._cache)
        if self._spill:
            self._spill.move(folded)
            release_pages()
        folded = self.first(folded)
        if id(folded) not in self._recipes:
            self._folded_bytes += folded.nbytes
            self._on_folded(self._folded_bytes)
        self._recipes[id(folded)] = recipe, weights
        return folded

    def view(self, name: str, tensor: Tensor) -> View:
        tensor = self.first(tensor)
        if id(tensor) not in self._buffers:
            data = flat_view(tensor)
            kind: Any = "state" if self._mutated.get(id(tensor)) else "constant"
            buffer = Buffer(f"{name}_{len(self._buffers)}", kind, tensor.dtype, len(data), data)
            self._buffers[id(tensor)], self._contents[buffer] = buffer, tensor
        return View(self._buffers[id(tensor)], tuple(tensor.shape), tensor.stride())

    def counterpart(self, buffer: Buffer, others: Mapping[int, Tensor]) -> Buffer:
        """What it would be with other weights, given by the `id` of the first of each."""
        tensor = self._contents[buffer]
        if id(tensor) in others:
            other = others[id(tensor)]
        elif id(tensor) in self._recipes:
            recipe, weights = self._recipes[id(tensor)]
            other = self.fold(recipe, [others[id(weight)] for weight in weights])
        else:
            raise CompileError(f"cannot tell from which weights {buffer.name} was made")
        self.note(other, buffer.kind == "state")
        return self.view(buffer.name, other).buffer
