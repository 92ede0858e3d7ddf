"""Layer normalisation of each row of a matrix, one row to a program."""

import torch
import triton
import triton.language as tl


@triton.jit
def layernorm_kernel(x_ptr, gain_ptr, bias_ptr, out_ptr, columns, eps, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    inside = column < columns
    index = tl.program_id(0) * columns + column
    x = tl.load(x_ptr + index, mask=inside, other=0.0)
    centred = tl.where(inside, x - tl.sum(x) / columns, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / columns + eps)
    gain = tl.load(gain_ptr + column, mask=inside)
    bias = tl.load(bias_ptr + column, mask=inside)
    tl.store(out_ptr + index, centred * scale * gain + bias, mask=inside)


def layernorm(x, gain, bias, eps=1e-5):
    x = x.contiguous()
    out, (rows, columns) = torch.empty_like(x), x.shape
    block = triton.next_power_of_2(columns)
    layernorm_kernel[(rows,)](x, gain, bias, out, columns, eps, BLOCK=block)
    return out


if __name__ == "__main__":
    x, gain, bias = torch.randn(100, 700) + 1, torch.randn(700), torch.randn(700)
    expected = torch.nn.functional.layer_norm(x, (700,), gain, bias)
    torch.testing.assert_close(layernorm(x, gain, bias), expected, rtol=1e-5, atol=1e-5)
    print("layernorm matches torch on", triton.runtime.driver.active.get_current_target().arch)
