"""Softmax of each row of a matrix, one row to a program."""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax_kernel(x_ptr, out_ptr, x_stride, out_stride, columns, BLOCK: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, BLOCK)
    inside = column < columns
    x = tl.load(x_ptr + row * x_stride + column, mask=inside, other=float("-inf"))
    weight = tl.exp(x - tl.max(x))  # without the row's maximum, exp could overflow
    tl.store(out_ptr + row * out_stride + column, weight / tl.sum(weight), mask=inside)


def softmax(x):
    x = x.contiguous()
    out, (rows, columns) = torch.empty_like(x), x.shape
    block = triton.next_power_of_2(columns)
    softmax_kernel[(rows,)](x, out, x.stride(0), out.stride(0), columns, BLOCK=block)
    return out


if __name__ == "__main__":
    x = 30 * torch.randn(100, 781)
    torch.testing.assert_close(softmax(x), torch.softmax(x, dim=1))
    print("softmax matches torch on", triton.runtime.driver.active.get_current_target().arch)
