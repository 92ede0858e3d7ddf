"""Traces a module so that all that one call leaves for the next is a write to a buffer.

`torch.export` follows writes in place. It loses most assignments, such as `self.h = new`, and
fails on tensors that share memory. So the module is traced inside a holder, which owns its
tensors, lends them for a call, and copies what was assigned back into them.
"""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.utils._pytree import tree_leaves, tree_map_only

from ...errors import CompileError
from ...model_ir.sizes import Condition
from ..inductor.export import count_as_parameter
from ..inductor.graphs import same_type
from ..inductor.shapes import Arguments, DynamicShapes
from .aliases import share_owners
from .attributes import attributes_of, restoring
from .equivalence import same_results
from .observer import Observer, kept_by_squeezes

_PLAIN_VALUES = (bool, int, float, complex, str, bytes, type(None), set, frozenset)


class Changes(NamedTuple):
    """What a call did to the module's attributes, by their paths."""

    rebound: frozenset[str]
    """Each is another tensor now, of the same shape and dtype."""
    doubtful: tuple[str, ...]
    """A copy may not keep these changes: of numbers, of shapes, or of what shares memory."""


class Call(NamedTuple):
    method: str
    """The name of a method of the module, or of a submodule."""
    arguments: Arguments


class Trace(NamedTuple):
    exported: ExportedProgram
    call: Call
    changes: Changes
    relations: list[Condition]
    """Between sizes. Where one fails, the module does something else than the trace."""


class NewStateError(Exception):
    """A call changes further tensors, which only tracing could tell. All must be traced again."""

    def __init__(self, rebound: frozenset[str], written: frozenset[str]) -> None:
        self.rebound, self.written = rebound, written


class State:
    """A module's tensors, by their paths. Those that a call assigns to get their own memory."""

    def __init__(
        self,
        module: torch.nn.Module,
        rebound: frozenset[str] = frozenset(),
        written: frozenset[str] = frozenset(),
    ) -> None:
        """`written` are plain tensors that are changed in place."""
        self._module, self._rebound, self._written = module, rebound, written
        self._originals = _tensors(_values(module))
        separate = {path: _dense_copy(self._originals[path]) for path in sorted(self._rebound)}
        self._owners, self._aliases = share_owners(self._originals | separate)
        # These stay real, so Python may read their values. A write would be real too: copy them.
        registered = {*map(id, module.parameters()), *map(id, module.buffers())}
        shared = Counter(alias.owner for alias in self._aliases.values())
        self._constants = {
            alias.owner: path
            for path, alias in self._aliases.items()
            if id(self._originals[path]) not in registered
            and path not in rebound | written
            and shared[alias.owner] == 1
        }
        for at in self._constants:
            self._owners[at] = self._owners[at].detach().clone()

    def tensors(self) -> dict[str, Tensor]:
        """Those that the traces hold, by the module's first path to each."""
        owners = {path: self._owners[alias.owner] for path, alias in self._aliases.items()}
        return {path.removeprefix("self."): owner for path, owner in owners.items()}

    def trace(self, example: Call, dynamic_shapes: DynamicShapes) -> Trace:
        seen: list[Changes] = []
        observer = Observer(self._module)

        def call(owners: Sequence[Tensor], *args: object, **kwargs: object) -> object:
            lent = self._views(owners)
            with self._lending(lent):
                before = _values(self._module)
                with observer.watching():
                    results = self._run(Call(example.method, (args, kwargs)))
                after = _values(self._module)
            seen.append(self._changes(before, after))
            if not seen[-1].rebound <= self._rebound:
                raise NewStateError(self._rebound | seen[-1].rebound, self._written)
            if seen[-1].rebound:
                results = tree_map_only(torch.Tensor, torch.clone, results)
                _copy_back(lent, after, seen[-1].rebound)
            return results

        holder = self._holder(call)
        functools.update_wrapper(holder.forward, method_of(self._module, example.method))
        try:
            exported = torch.export.export(
                holder, *example.arguments, dynamic_shapes=dynamic_shapes
            )
        finally:  # such a write may also be why tracing has failed
            if written := frozenset(map(self._path_of, observer.written_tensors())):
                raise NewStateError(self._rebound, self._written | written)
        relations = observer.relations + kept_by_squeezes(exported)
        return Trace(exported, example, seen[-1], relations)

    def check(self, trace: Trace, following: Call) -> None:
        """Refuses a module whose calls depend on each other in a way that an export loses.

        Two calls are traced as Python makes them, and two as an export does. If they leave the
        same results and attributes for each pair of entry points, so does any sequence of calls.
        """
        if not trace.changes.doubtful:
            return
        plain = State(self._module)
        try:
            ours, our_values = plain._two_calls(trace.call, following, trace.changes.rebound)
            theirs, their_values = plain._two_calls(trace.call, following, None)
        except Exception as error:  # the module's own, from its second call
            raise _lost(trace.changes.doubtful) from error
        if our_values != their_values or not same_results(ours, theirs):
            raise _lost(trace.changes.doubtful)

    def drop_unread(self, traces: Sequence[Trace]) -> None:
        """What each call assigns and none reads, as `weight_norm` does, need not be kept."""
        for path in self._rebound:
            name = self._names()[self._aliases[path].owner]
            inputs = [_placeholder(trace.exported, name) for trace in traces]
            uses = [(node, user) for node in inputs for user in node.users]
            copy = torch.ops.aten.copy_.default
            if all(
                use.target is copy and use.args[0] is node and not use.users for node, use in uses
            ):
                for node, user in uses:
                    node.graph.erase_node(user)

    def _run(self, call: Call) -> object:
        args, kwargs = call.arguments
        target = self._module if call.method == "forward" else getattr(self._module, call.method)
        return target(*args, **kwargs)

    def _two_calls(
        self, one: Call, other: Call, kept: Collection[str] | None
    ) -> tuple[ExportedProgram, list[dict[str, str]]]:
        """With `kept`, those tensors are copied from call to call, and all else is undone."""
        values: list[dict[str, str]] = []

        def calls(owners: Sequence[Tensor], first: Arguments, second: Arguments) -> object:
            lent = self._views(owners)
            lent |= {path: lent[path].clone() for path in kept or ()}
            with self._lending(lent), Observer(self._module).watching():
                with contextlib.nullcontext() if kept is None else restoring(self._module):
                    results = _copies(self._run(Call(one.method, first)))
                    between = _values(self._module)
                _copy_back(lent, between, kept or ())
                results += _copies(self._run(Call(other.method, second)))
                after = _values(self._module)
            values.append({path: _summary(value) for path, value in after.items()})
            return results + _copies([value for _, value in sorted(_tensors(after).items())])

        again = tree_map_only(torch.Tensor, torch.clone, other.arguments)
        return torch.export.export(self._holder(calls, every=True), (one.arguments, again)), values

    def _path_of(self, written: Tensor) -> str:
        for at, path in self._constants.items():
            if self._owners[at] is written:
                return path
        raise CompileError(
            f"cannot export the module: it changes a {_summary(written)} that it does not hold; "
            "make that a buffer"
        )

    def _names(self) -> list[str]:
        paths = {alias.owner: path for path, alias in reversed(self._aliases.items())}
        return [re.sub(r"\W+", "_", f"{paths[at]}_{at}") for at in range(len(self._owners))]

    def _holder(self, function: Callable[..., object], *, every: bool = False) -> torch.nn.Module:
        """Its `forward` calls the function with the owners, which are fake while it is traced."""
        holder, names = torch.nn.Module(), self._names()
        for at, (name, owner) in enumerate(zip(names, self._owners, strict=True)):
            if isinstance(owner, torch.nn.Parameter):
                holder.register_parameter(name, torch.nn.Parameter(owner, requires_grad=False))
            elif every or at not in self._constants:
                holder.register_buffer(name, owner.detach())

        def forward(*args: object, **kwargs: object) -> object:
            owners = [getattr(holder, *pair) for pair in zip(names, self._owners, strict=True)]
            return function(owners, *args, **kwargs)

        holder.forward = forward
        return holder

    def _views(self, owners: Sequence[Tensor]) -> dict[str, Tensor]:
        return {path: alias.of(owners) for path, alias in self._aliases.items()}

    @contextlib.contextmanager
    def _lending(self, tensors: Mapping[str, Tensor]) -> Iterator[None]:
        with restoring(self._module):
            attributes = attributes_of(self._module)
            for path, tensor in tensors.items():
                if isinstance(self._originals[path], torch.nn.Parameter):
                    count_as_parameter(tensor)  # or `self.weight += 1` would fail
                attributes[path].assign(tensor)
            yield

    def _changes(self, before: Mapping[str, object], after: Mapping[str, object]) -> Changes:
        rebound, doubtful = set(), []
        storages = Counter(map(_storage, _tensors(after).values()))
        first_storages = Counter(map(_storage, self._originals.values()))
        for path in {**before, **after}:
            old, new = before.get(path, ...), after.get(path, ...)
            if torch.is_tensor(old) and torch.is_tensor(new) and old is not new:
                if not same_type(old, new):
                    doubtful.append(f"the shape or dtype of {path}")
                    continue
                rebound.add(path)
                if (
                    max(storages[_storage(new)], first_storages[_storage(self._originals[path])])
                    > 1
                ):
                    doubtful.append(f"which tensors share the memory of {path}")
            elif old is not new and _summary(old) != _summary(new):
                doubtful.append(path)
        return Changes(frozenset(rebound), tuple(doubtful))


def method_of(module: torch.nn.Module, name: str) -> Callable[..., object]:
    """The function whose parameters an entry point has."""
    found = getattr(module, name)
    method: Callable[..., object] = found.forward if isinstance(found, torch.nn.Module) else found
    return method


def _values(module: torch.nn.Module) -> dict[str, object]:
    return {path: attribute.value for path, attribute in attributes_of(module).items()}


def _tensors(values: Mapping[str, object]) -> dict[str, Tensor]:
    return {path: value for path, value in values.items() if torch.is_tensor(value)}


def _summary(value: object) -> str:
    """Equal for values that are alike. Objects that cannot be compared count by their class."""
    if isinstance(value, Tensor):
        return f"{value.dtype} {list(value.shape)}"
    return repr(value) if isinstance(value, _PLAIN_VALUES) else type(value).__name__


def _storage(tensor: Tensor) -> object:
    return tensor.untyped_storage() if tensor.layout == torch.strided else id(tensor)


def _dense_copy(tensor: Tensor) -> Tensor:
    return tensor.detach().clone(memory_format=torch.contiguous_format)


def _copies(results: object) -> list[Tensor]:
    return [leaf.clone() for leaf in tree_leaves(results) if torch.is_tensor(leaf)]


def _copy_back(
    lent: Mapping[str, Tensor], after: Mapping[str, Tensor], paths: Collection[str]
) -> None:
    # All are read before any is written, as two may have changed places.
    values = {path: after[path].clone() for path in sorted(paths)}
    for path, value in values.items():
        lent[path].copy_(value)


def _placeholder(exported: ExportedProgram, name: str) -> torch.fx.Node:
    (spec,) = (spec for spec in exported.graph_signature.input_specs if spec.target == name)
    return next(node for node in exported.graph.nodes if node.name == spec.arg.name)


def _lost(changes: Sequence[str]) -> CompileError:
    return CompileError(
        f"cannot export the module: a call changes {', and '.join(changes[:3])}, and the next call "
        "depends on that. Only tensors last from call to call: make each in __init__, with memory "
        "of its own and a shape that never changes"
    )
