"""A matrix product, one tile of the result to a program."""

import torch
import triton
import triton.language as tl


@triton.jit
def matmul_kernel(
    a_ptr, b_ptr, c_ptr, m, n, k,
    a_stride_m, a_stride_k, b_stride_k, b_stride_n,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    column = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        depth = start + tl.arange(0, BLOCK_K)
        a_tile = a_ptr + row * a_stride_m + depth[None, :] * a_stride_k
        b_tile = b_ptr + depth[:, None] * b_stride_k + column * b_stride_n
        a = tl.load(a_tile, mask=(row < m) & (depth[None, :] < k), other=0.0)
        b = tl.load(b_tile, mask=(depth[:, None] < k) & (column < n), other=0.0)
        total = tl.dot(a, b, total)
    tl.store(c_ptr + row * n + column, total, mask=(row < m) & (column < n))


def matmul(a, b):
    (m, k), n = a.shape, b.shape[1]
    c = a.new_empty(m, n)
    grid = (triton.cdiv(m, 64), triton.cdiv(n, 64))
    matmul_kernel[grid](
        a, b, c, m, n, k, *a.stride(), *b.stride(), BLOCK_M=64, BLOCK_N=64, BLOCK_K=32
    )
    return c


if __name__ == "__main__":
    a, b = torch.randn(150, 100), torch.randn(100, 130)
    torch.testing.assert_close(matmul(a, b), a @ b, rtol=1e-4, atol=1e-4)
    print("matmul matches torch on", triton.runtime.driver.active.get_current_target().arch)
