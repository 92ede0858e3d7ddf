"""Block pointers. test_older_triton.py also runs these on Triton 3.8, which has its own."""

import pytest
import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from triton.compiler.errors import CompilationError

from support.children import run_script
from support.tensors import SENTINEL, check, output

pytestmark = pytest.mark.kernel
only_ours = pytest.mark.skipif(triton.__version__ == "3.8.0", reason="it has other messages")


@triton.jit
def matmul_kernel(a, b, c, m, n, k, BLOCK: tl.constexpr):
    row, column = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    left = tl.make_block_ptr(a, (m, k), (k, 1), (row, 0), (BLOCK, BLOCK), (1, 0))
    right = tl.make_block_ptr(b, (k, n), (1, k), (0, column), (BLOCK, BLOCK), (0, 1))
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for _ in range(0, k, BLOCK):
        x = tl.load(left, boundary_check=(0, 1), padding_option="zero")
        y = tl.load(right, boundary_check=(0, 1), padding_option="zero")
        total = tl.dot(x, y, total)
        left, right = tl.advance(left, (0, BLOCK)), tl.advance(right, (BLOCK, 0))
    result = tl.make_block_ptr(c, (m, n), (n, 1), (row, column), (BLOCK, BLOCK), (1, 0))
    tl.store(result, total, boundary_check=(0, 1))


def test_blocks_advance_past_ragged_edges():
    a, b, c = torch.randint(9, (21, 37)).float(), torch.randint(9, (18, 37)).float(), output(21, 18)
    matmul_kernel[(2, 2)](a, b, c, 21, 18, 37, 16)
    check(c, a @ b.T)


@triton.jit
def shift_kernel(x, out, n, shift):
    block = tl.make_block_ptr(x, (n,), (1,), (0,), (8,), (0,))
    if shift != 0:
        block = tl.advance(block, (shift,))
    tl.store(out + tl.arange(0, 8), tl.load(block, boundary_check=(0,), padding_option="nan"))


@pytest.mark.parametrize("shift", [-2, 0, 3])
def test_a_block_chosen_at_run_time_is_padded(shift):
    x, out = torch.arange(5.0), output(9)
    shift_kernel[(1,)](x, out, 5, shift)
    check(out, [*F.pad(x, (-shift, 3 + shift), value=torch.nan), SENTINEL])


@triton.jit
def walk_kernel(x, out, n, start, STEP: tl.constexpr):
    block = tl.make_block_ptr(x, (n,), (1,), (start * 8,), (8,), (0,))
    for turn in range(5):
        value = tl.load(block, boundary_check=(0,), padding_option="zero")
        tl.store(out + turn * 8 + tl.arange(0, 8), value)
        block = tl.advance(block, (STEP,))


@pytest.mark.parametrize("step", [4, 8])
def test_blocks_that_start_before_the_tensor(step):
    """Only those that keep to multiples of their length lie wholly on one side of zero."""
    x, out = torch.arange(1.0, 40)[16:], output(5, 8)
    walk_kernel[(1,)](x, out, 11, -2, step)
    check(out, F.pad(x[:11], (16, 16)).unfold(0, 8, step)[:5])


@triton.jit
def take(block):
    return tl.load(block, boundary_check=[0, 2], padding_option="zero"), block.advance([0, 0, 4])


@triton.jit
def slabs_kernel(x, out, depth, length):
    block = tl.make_block_ptr(
        x, [depth, 2, length], [2 * length, length, 1], [0, 0, 0], [4, 2, 4], [2, 1, 0]
    )
    target = tl.make_block_ptr(out, (4, 2, 8), (16, 8, 1), (0, 0, 0), (4, 2, 4), (2, 1, 0))
    done = 0
    while done < length:
        slab, block = take(block)
        tl.store(target, slab.to(target.dtype.element_ty))
        target, done = target.advance((0, 0, 4)), done + 4


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.bfloat16, torch.float8_e5m2])
def test_three_axes_through_a_call_and_a_while(dtype):
    x, out = torch.randint(4, (3, 2, 7)).to(dtype), output(4, 2, 8)
    slabs_kernel[(1,)](x, out, 3, 7)
    check(out, F.pad(x.float(), (0, 1, 0, 0, 0, 1)))


@only_ours
def test_the_older_spellings():
    @triton.jit
    def kernel(x, out, far):
        block = tl.make_block_ptr(x - far, far + 3, 1, far, 4, 0)
        value = tl.load(block, None, None, 0, "zero", ".cg") + tl.load(x, boundary_check=())
        target = tl.make_block_ptr(out, (4,), (1,), (0,), (4,), (0,))
        target.store(value.to(target.type.element_ty))

    out = output(4)
    kernel[(1,)](torch.arange(1.0, 5), out, 1 << 40)
    check(out, [2, 3, 4, 1])


@triton.jit
def mistaken_kernel(x, MISTAKE: tl.constexpr):
    block = tl.make_block_ptr(x, (4, 4), (4, 1), (0, 0), (4, 4), (1, 0))
    if MISTAKE == 0:
        tl.load(block, mask=True)
    elif MISTAKE == 1:
        tl.store(x, 1, boundary_check=(0,))
    elif MISTAKE == 2:
        tl.load(block, boundary_check=(2,))
    elif MISTAKE == 3:
        tl.load(block, boundary_check=(0,), padding_option="nan")
    elif MISTAKE == 4:
        block = tl.advance(block, (4,))
    elif MISTAKE == 5:
        tl.advance(block, (4, 0))
    elif MISTAKE == 6:
        block = tl.advance(block, (0.5, 0))
    else:
        tl.make_block_ptr(x, (4,), (1,), (0,), (3,), (0,))


@only_ours
@pytest.mark.parametrize(
    ("mistake", "message"),
    list(
        enumerate(
            [
                "neither mask nor other",
                "are for block pointers",
                r"boundary_check is \[2\], but the block has 2 axes",
                "integers cannot be padded with NaN",
                "offsets has 1 entries, but the block has 2 axes",
                "leaves the old one where it is",
                "must be one integer, not a float",
                "power of 2",
            ]
        )
    ),
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(CompilationError, match=message):
        mistaken_kernel[(1,)](torch.zeros(16, dtype=torch.int32), mistake)


@only_ours
def test_the_interpreter_has_them_too(tmp_path):
    code = """
    import torch, triton, triton.language as tl

    @triton.jit
    def shift(x):
        block = tl.make_block_ptr(x, (3,), (1,), (0,), (4,), (0,))
        value = tl.load(block.advance((1,)), boundary_check=(0,), padding_option="zero")
        tl.store(block, value, boundary_check=(0,))

    shift[(1,)](x := torch.arange(1, 5))
    print(x.tolist())
    """
    assert run_script(tmp_path, code, TRITON_INTERPRET="1").stdout == "[2, 3, 0, 4]\n"
