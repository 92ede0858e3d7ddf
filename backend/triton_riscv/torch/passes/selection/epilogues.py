"""Finds the operations that the kernel of a matrix multiplication or a convolution can do too."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from ....kernels.operands import Extent
from ...operators import Finish

aten = torch.ops.aten
ADD, SUBTRACT, MULTIPLY = aten.add.Tensor, aten.sub.Tensor, aten.mul.Tensor


class Fused(NamedTuple):
    """The operands of an `Epilogue`: nodes in the graph, and tensors while a lowering is traced."""

    by_channel: Sequence[tuple[OpOverload, Tensor]] = ()
    residual: Tensor | None = None
    activation: str | None = None

    def finish(self) -> Finish:
        """The scale goes neither into the weights nor into the bias, either of which could leave
        its type's range where the result does not.
        """
        return Finish(
            **_merge_channels(self.by_channel), residual=self.residual, activation=self.activation
        )


@dataclass
class Epilogue:
    last: Node
    """The node whose value the kernel stores."""
    by_channel: list[tuple[OpOverload, Node]] = field(default_factory=list)
    """Operations with a vector, such as a bias or the parts of a batch norm."""
    residual: Node | None = None
    activation: str | None = None
    shape: list[Extent] | None = None
    """What the result was reshaped to on the way."""

    def operands(self) -> Fused:
        return Fused(self.by_channel, self.residual, self.activation)


def find_epilogue(node: Node, channel_axis: int, taken: set[Node]) -> Epilogue:
    """`channel_axis` counts from the end."""
    found, shape = Epilogue(node), None
    channels, dtype = node.meta["val"].shape[channel_axis], node.meta["val"].dtype
    while len(node.users) == 1 and found.activation is None:
        (user,) = node.users
        value = user.meta.get("val")
        if user in taken or not torch.is_tensor(value) or value.dtype != dtype:
            break
        if user.target is aten.reshape.default:
            if channel_axis != -1 or not _equal(value.shape[-1:], [channels]):
                break
            node, shape = user, user.args[1]
            continue
        if not _equal(value.shape, node.meta["val"].shape):
            break
        other = _other_operand(user, node)
        if activation := _activation(user):
            found.activation = activation
        elif other is None or found.residual is not None:
            break
        elif _is_vector(other, channel_axis, channels):
            if user.target is MULTIPLY and _has_shift(found.by_channel):
                break
            found.by_channel.append((user.target, other))
        elif user.target is ADD and _equal(other.meta["val"].shape, value.shape):
            found.residual = other
        else:
            break
        taken.add(user)
        node = found.last = user
        found.shape = shape
    return found


def _has_shift(by_channel: list[tuple[OpOverload, Node]]) -> bool:
    operations = [operation for operation, _ in by_channel]
    return MULTIPLY in operations and operations[-1] is not MULTIPLY


def _merge_channels(by_channel: Sequence[tuple[OpOverload, Tensor]]) -> dict[str, Tensor]:
    """Returns those of the vectors of `(sums + bias) * scale + shift` that there are."""
    merged: dict[str, Tensor] = {}
    for operation, operand in by_channel:
        vector = operand.reshape(-1)
        name = "scale" if operation is MULTIPLY else "shift" if "scale" in merged else "bias"
        if name in merged:
            wide = torch.promote_types(vector.dtype, torch.float32)
            merged[name] = operation(merged[name].to(wide), vector.to(wide))
        else:
            merged[name] = -vector if operation is SUBTRACT else vector
    return merged


def _activation(node: Node) -> str | None:
    if node.target is aten.gelu.default:
        return "gelu_tanh" if node.kwargs.get("approximate") == "tanh" else "gelu"
    if node.target is aten.hardtanh.default:
        return "relu6" if node.args[1:] == (0, 6) else None
    names = {aten.relu.default: "relu", aten.silu.default: "silu", aten.sigmoid.default: "sigmoid"}
    return names.get(node.target)


def _other_operand(user: Node, node: Node) -> Node | None:
    if user.target not in (ADD, SUBTRACT, MULTIPLY) or user.kwargs or len(user.args) != 2:
        return None
    left, right = user.args
    other = right if left is node else left
    if not isinstance(other, Node) or other is node or (user.target is SUBTRACT and other is left):
        return None
    value = other.meta["val"]
    return other if torch.is_tensor(value) and value.dtype == node.meta["val"].dtype else None


def _is_vector(node: Node, axis: int, channels: Extent) -> bool:
    shape = node.meta["val"].shape
    return _equal(shape, [*[1] * (len(shape) + axis), channels, *[1] * (-axis - 1)])


def _equal(left: Sequence[Extent], right: Sequence[Extent]) -> bool:
    """For all values of the sizes, so that no guard is added."""
    pairs = zip(left, right, strict=False)
    return len(left) == len(right) and all(statically_known_true(a == b) for a, b in pairs)
