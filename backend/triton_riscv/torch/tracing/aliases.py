"""Gives tensors that share memory one owner, since a traced graph's inputs must share none."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ...system.spans import span


class Alias(NamedTuple):
    """How to get a tensor from its owner."""

    owner: int
    dtype: torch.dtype | None = None
    layout: tuple[Sequence[int], Sequence[int], int] | None = None
    """The shape, strides and offset in a flat owner. Without them, the tensor is the owner."""

    def of(self, owners: Sequence[Tensor]) -> Tensor:
        owner = owners[self.owner]
        if self.layout is None:
            return owner
        typed = owner if owner.dtype == self.dtype else owner.view(self.dtype)
        return typed.as_strided(*self.layout)


def share_owners(tensors: Mapping[str, Tensor]) -> tuple[list[Tensor], dict[str, Alias]]:
    """Returns owners that do not overlap, and each tensor as a view of one."""
    owners: list[Tensor] = []
    aliases: dict[str, Alias] = {}
    for group in _overlapping(tensors):
        members = {name: tensors[name] for name in group}
        if len({_view_key(tensor) for tensor in members.values()}) == 1:
            aliases |= dict.fromkeys(group, Alias(len(owners)))
            owners.append(tensors[group[0]])
        else:
            owner, offsets = _flat_owner(members)
            for name, tensor in members.items():
                layout = tensor.shape, tensor.stride(), offsets[name]
                aliases[name] = Alias(len(owners), tensor.dtype, layout)
            owners.append(owner)
    return owners, aliases


def _has_memory(tensor: Tensor) -> bool:
    is_plain = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.is_cpu
    return bool(is_plain and tensor.layout == torch.strided and tensor.numel())


def _view_key(tensor: Tensor) -> object:
    if not _has_memory(tensor):
        return id(tensor)
    return tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _overlapping(tensors: Mapping[str, Tensor]) -> list[list[str]]:
    """By address, not by storage: the weights of a mapped checkpoint may all share one."""
    spans = {name: span(tensor) for name, tensor in tensors.items() if _has_memory(tensor)}
    groups: list[list[str]] = []
    end = 0
    for name in sorted(spans, key=lambda name: spans[name][0]):
        start, length = spans[name]
        if start >= end:
            groups.append([])
        groups[-1].append(name)
        end = max(end, start + length)
    groups += [[name] for name in tensors if name not in spans]
    # Addresses differ from run to run, and an export must not.
    order = {name: index for index, name in enumerate(tensors)}
    groups = [sorted(group, key=order.__getitem__) for group in groups]
    return sorted(groups, key=lambda group: order[group[0]])


def _flat_owner(tensors: Mapping[str, Tensor]) -> tuple[Tensor, dict[str, int]]:
    """A copy of all their elements, and the offset of each tensor in it."""
    by_width = sorted(tensors.values(), key=lambda tensor: tensor.itemsize)
    widest = by_width[-1].itemsize
    start = min(tensor.data_ptr() for tensor in by_width) // widest * widest
    end = max(sum(span(tensor)) for tensor in by_width)
    memory = torch.zeros(-((start - end) // widest) * widest, dtype=torch.uint8)
    offsets = {}
    for name, tensor in tensors.items():
        address, length = span(tensor)
        offsets[name] = (address - start) // tensor.itemsize
        run = tensor.detach().as_strided((length // tensor.itemsize,), (1,))
        memory.view(tensor.dtype)[offsets[name] : offsets[name] + len(run)] = run
    return memory.view(by_width[0].dtype), offsets
