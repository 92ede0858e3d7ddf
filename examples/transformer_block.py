"""A transformer block through torch.compile, forward and backward, as RISC-V code.

All of its arithmetic runs as Triton kernels. Set TRITON_RISCV_TARGET=native to do without the
emulator.
"""

import os

import torch
import triton
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.project = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def attend(self, x):
        batch, length, width = x.shape
        parts = self.query_key_value(x).view(batch, length, 3, self.heads, -1)
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        position = torch.arange(length)
        score = query @ key.mT * key.shape[-1] ** -0.5
        score = score.masked_fill(position[None, :] > position[:, None], -torch.inf)
        mixed = score.softmax(-1) @ value
        return self.project(mixed.transpose(1, 2).reshape(batch, length, width))

    def forward(self, x):
        x = x + self.attend(self.norm(x))
        return x + self.feed_forward(x)


def output_and_gradients(model, x, weight):
    y = model(x)
    return y, *torch.autograd.grad(y, [x, *model.parameters()], weight)


if __name__ == "__main__":
    os.environ.setdefault("TRITON_RISCV_TARGET", "qemu")
    block = Block(width=32, heads=2)
    x, weight = torch.randn(2, 12, 32, requires_grad=True), torch.randn(2, 12, 32)

    launches = []
    triton.knobs.runtime.launch_enter_hook.add(launches.append)
    compiled = torch.compile(block, backend="triton_riscv", options={"strict": True})
    actual = output_and_gradients(compiled, x, weight)
    triton.knobs.runtime.launch_enter_hook.remove(launches.append)

    expected = output_and_gradients(block, x, weight)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    assert launches, "no Triton kernel ran"
    arch = triton.runtime.driver.active.get_current_target().arch
    print(f"the block, in {len(launches)} Triton launches, matches torch on {arch}")
