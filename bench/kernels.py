"""The yardstick's kernels: ordinary Triton, written with no thought of this compiler."""

import triton
import triton.language as tl


@triton.jit
def add_kernel(x_ptr, y_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    total = tl.load(x_ptr + i, mask=inside) + tl.load(y_ptr + i, mask=inside)
    tl.store(out_ptr + i, total, mask=inside)


@triton.jit
def saxpy_select_kernel(x_ptr, y_ptr, out_ptr, alpha, slope, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    z = alpha * tl.load(x_ptr + i, mask=inside) + tl.load(y_ptr + i, mask=inside)
    tl.store(out_ptr + i, tl.where(z < 0, slope * z, z), mask=inside)


@triton.jit
def silu_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = i < n
    x = tl.load(x_ptr + i, mask=inside)
    tl.store(out_ptr + i, x / (1 + tl.exp(-x)), mask=inside)


@triton.jit
def softmax_kernel(x_ptr, out_ptr, x_stride, out_stride, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    inside = col < cols
    x = tl.load(x_ptr + row * x_stride + col, mask=inside, other=float("-inf"))
    e = tl.exp(x - tl.max(x, axis=0))
    tl.store(out_ptr + row * out_stride + col, e / tl.sum(e, axis=0), mask=inside)


@triton.jit
def layernorm_kernel(
    x_ptr, weight_ptr, bias_ptr, out_ptr, x_stride, out_stride, cols, eps, BLOCK: tl.constexpr
):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    inside = col < cols
    x = tl.load(x_ptr + row * x_stride + col, mask=inside, other=0.0)
    centred = tl.where(inside, x - tl.sum(x, axis=0) / cols, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, axis=0) / cols + eps)
    weight = tl.load(weight_ptr + col, mask=inside)
    bias = tl.load(bias_ptr + col, mask=inside)
    tl.store(out_ptr + row * out_stride + col, centred * scale * weight + bias, mask=inside)


@triton.jit
def argmax_kernel(x_ptr, out_ptr, x_stride, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    x = tl.load(x_ptr + row * x_stride + col, mask=col < cols, other=float("-inf"))
    tl.store(out_ptr + row, tl.argmax(x, axis=0))


@triton.jit
def matmul_kernel(
    a_ptr, b_ptr, c_ptr, m, n, k,
    a_stride_m, a_stride_k, b_stride_k, b_stride_n, c_stride_m, c_stride_n,
    ACC: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    col = tl.program_id(1) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    step = tl.arange(0, BLOCK_K)
    a_tile = a_ptr + row * a_stride_m + step[None, :] * a_stride_k
    b_tile = b_ptr + step[:, None] * b_stride_k + col * b_stride_n
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=ACC)
    for start in range(0, k, BLOCK_K):
        a = tl.load(a_tile, mask=(row < m) & (step[None, :] < k - start), other=0)
        b = tl.load(b_tile, mask=(step[:, None] < k - start) & (col < n), other=0)
        acc = tl.dot(a, b, acc, out_dtype=ACC)
        a_tile += BLOCK_K * a_stride_k
        b_tile += BLOCK_K * b_stride_k
    tl.store(c_ptr + row * c_stride_m + col * c_stride_n, acc, mask=(row < m) & (col < n))


@triton.jit
def gemv_kernel(
    a_ptr, x_ptr, out_ptr, a_stride, rows, cols, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr
):
    row = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    acc = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for start in range(0, cols, BLOCK_N):
        col = start + tl.arange(0, BLOCK_N)
        inside = (row[:, None] < rows) & (col[None, :] < cols)
        a = tl.load(a_ptr + row[:, None] * a_stride + col[None, :], mask=inside, other=0.0)
        x = tl.load(x_ptr + col, mask=col < cols, other=0.0)
        acc += a * x[None, :]
    tl.store(out_ptr + row, tl.sum(acc, axis=1), mask=row < rows)


@triton.jit
def transpose_kernel(x_ptr, out_ptr, x_stride, out_stride, rows, cols, BLOCK: tl.constexpr):
    row = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    col = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    source = x_ptr + row[:, None] * x_stride + col[None, :]
    target = out_ptr + col[:, None] * out_stride + row[None, :]
    tile = tl.load(source, mask=(row[:, None] < rows) & (col[None, :] < cols))
    tl.store(target, tl.trans(tile), mask=(col[:, None] < cols) & (row[None, :] < rows))


@triton.jit
def embedding_kernel(
    table_ptr, ids_ptr, out_ptr, table_stride, out_stride, dim, BLOCK: tl.constexpr
):
    token = tl.program_id(0)
    col = tl.arange(0, BLOCK)
    inside = col < dim
    entry = tl.load(table_ptr + tl.load(ids_ptr + token) * table_stride + col, mask=inside)
    tl.store(out_ptr + token * out_stride + col, entry, mask=inside)


@triton.jit
def attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, head_stride, row_stride, length, scale,
    DIM: tl.constexpr, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr,
):  # fmt: skip
    row = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    head = tl.program_id(1) * head_stride + tl.arange(0, DIM)[None, :]
    queries = head + row[:, None] * row_stride
    q = tl.load(q_ptr + queries, mask=row[:, None] < length, other=0.0)
    peak = tl.full((BLOCK_M,), float("-inf"), dtype=tl.float32)
    total = tl.zeros((BLOCK_M,), dtype=tl.float32)
    acc = tl.zeros((BLOCK_M, DIM), dtype=tl.float32)
    for start in range(0, length, BLOCK_N):
        key = start + tl.arange(0, BLOCK_N)
        keys = head + key[:, None] * row_stride
        k = tl.load(k_ptr + keys, mask=key[:, None] < length, other=0.0)
        v = tl.load(v_ptr + keys, mask=key[:, None] < length, other=0.0)
        score = tl.where(key[None, :] < length, tl.dot(q, tl.trans(k)) * scale, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(score, axis=1))
        weight = tl.exp(score - new_peak[:, None])
        decay = tl.exp(peak - new_peak)
        total = total * decay + tl.sum(weight, axis=1)
        acc = tl.dot(weight, v, acc * decay[:, None])
        peak = new_peak
    tl.store(out_ptr + queries, acc / total[:, None], mask=row[:, None] < length)
