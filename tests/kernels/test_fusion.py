"""Each choice that the vector lowering makes at run time, taken both ways."""

import math

import pytest
import torch
import triton
import triton.language as tl

from support.tensors import SENTINEL, check, dev, filled, output

pytestmark = pytest.mark.kernel


@triton.jit(do_not_specialize=["read", "written", "n"])
def shift_kernel(x, read, written, n, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(x + written + i, tl.load(x + read + i, mask=i < n) + 1, mask=i < n)


def test_a_fused_row_may_overlap_its_input_at_any_distance():
    x = torch.arange(2000.0)
    for distance in (-600, -511, -64, -1, 0, 1, 63, 64, 499, 500, 511, 512):
        buffer, expected = filled(x), x.clone()
        shift_kernel[(1,)](buffer, 700, 700 + distance, 500, 512)
        expected[700 + distance :][:500] = x[700:1200] + 1
        check(buffer, expected)


@triton.jit(do_not_specialize=["read", "written", "src_m", "src_n", "dst_m", "dst_n"])
def tile_kernel(x, read, written, src_m, src_n, dst_m, dst_n):
    r, c = tl.arange(0, 8)[:, None], tl.arange(0, 32)[None, :]
    live = (r < 7) & (c < 29)
    tile = tl.load(x + read + r * src_m + c * src_n, mask=live)
    tl.store(x + written + r * dst_m + c * dst_n, tile * 2, mask=live)


@pytest.mark.parametrize(
    "written, source, target",
    [
        (1000, (40, 1), (40, 1)),
        (1000, (29, 1), (29, 1)),
        (1040, (40, 1), (40, 1)),
        (999, (40, 1), (40, 1)),
        (1000, (40, 1), (1, 8)),
        (1000, (0, 1), (40, 1)),
        (900, (-40, -1), (40, 1)),
        (100, (40, 1), (40, 1)),
    ],
)
def test_a_fused_tile_may_overlap_its_input(written, source, target):
    x, r, c = torch.arange(2000.0), torch.arange(7)[:, None], torch.arange(29)
    buffer, expected = filled(x), x.clone()
    tile_kernel[(1,)](buffer, 1000, written, *source, *target)
    expected[written + r * target[0] + c * target[1]] = 2 * x[1000 + r * source[0] + c * source[1]]
    check(buffer, expected)


@triton.jit
def late_use_kernel(x, spot, first, second, N: tl.constexpr):
    i = tl.arange(0, N)
    v = tl.load(x + i)
    tl.store(spot, -1.0)
    tl.store(first + i, v + 1)
    tl.store(second + i, v + 2)


@pytest.mark.parametrize("aliased", ["nothing", "spot", "first", "second"])
def test_a_load_put_off_past_stores_keeps_its_values(aliased):
    x = torch.randn(256)
    buffer = filled(x)
    outs = {"spot": output(1), "first": output(256), "second": output(256)}
    if aliased != "nothing":
        outs[aliased] = buffer[200:] if aliased == "spot" else buffer
    late_use_kernel[(1,)](buffer, *outs.values(), 256)
    check(outs["first"], x + 1)
    check(outs["second"], x + 2)


@triton.jit(do_not_specialize=["first", "bound"])
def compare_kernel(x, out, first, bound, UNSIGNED: tl.constexpr):
    i = tl.arange(0, 64)
    counter = first + i
    if UNSIGNED:
        counter, bound = counter.to(tl.uint32), bound.to(tl.uint32)
    for row in tl.static_range(4):
        mask = (counter < bound, counter <= bound, bound < counter, counter >= bound)[row]
        tl.store(out + row * 64 + i, tl.load(x + i, mask=mask, other=-1.0))


@pytest.mark.parametrize("unsigned", [False, True])
def test_masks_follow_a_counter_that_overflows(unsigned):
    x, top = torch.rand(64), 2**31 - 1
    for first, bound in [
        (0, 17),
        (-20, 5),
        (-20, -9),
        (top - 9, top - 3),
        (top - 9, top),
        (5, -top),
    ]:
        out = output(4, 64)
        compare_kernel[(1,)](dev(x), out, first, bound, unsigned)
        counter = (first + torch.arange(64)).int().long()
        if unsigned:
            counter, bound = counter % 2**32, bound % 2**32
        masks = torch.stack([counter < bound, counter <= bound, counter > bound, counter >= bound])
        check(out, torch.where(masks, x, -1.0))


@triton.jit(do_not_specialize=["first", "m"])
def wrap_kernel(out, total, first, m):
    i = tl.arange(0, 128)
    tl.store(out + i, (first + i) % m)
    tl.store(out + 128 + i, (first + i) // m + (first + i) // 48 * 1000)
    tl.store(total, tl.sum((first + i) % m))


def test_indices_wrap_as_in_c():
    for first, m in [(0, 128), (90, 100), (7, 3), (-50, 20), (10, -30), (2**31 - 60, 1000)]:
        out, total = output(2, 128, dtype=torch.int32), output(1, dtype=torch.int32)
        wrap_kernel[(1,)](out, total, first, m)
        x = (first + torch.arange(128)).int()
        quotients = x.div(m, rounding_mode="trunc") + x.div(48, rounding_mode="trunc") * 1000
        check(out, torch.stack([x.fmod(m), quotients]))
        check(total, [x.fmod(m).sum()])


@triton.jit
def rotate_kernel(x, out, steps):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    a = tl.load(x + at)
    b, c = a + 1, a * 2
    for _ in range(steps):
        a, b, c = b.T + a, c, a - tl.max(b, 0)[None, :]
    tl.store(out + at, a)
    tl.store(out + 256 + at, b)
    tl.store(out + 512 + at, c)


@pytest.mark.parametrize("steps", [0, 3])
def test_carried_blocks_read_each_others_old_values(steps):
    a, out = torch.randint(-9, 9, (16, 16), dtype=torch.int32), output(3, 16, 16, dtype=torch.int32)
    rotate_kernel[(1,)](dev(a), out, steps)
    b, c = a + 1, a * 2
    for _ in range(steps):
        a, b, c = b.T + a, c, a - b.amax(0)
    check(out, torch.stack([a, b, c]))


@triton.jit
def padded_kernel(x, out, where, n):
    i = tl.arange(0, 512)
    v = tl.load(x + i, mask=i < n, other=3.0)
    tl.store(out, tl.sum(v))
    tl.store(out + 1, tl.max(v))
    tl.store(where, tl.argmax(v, 0))
    tl.store(where + 1, tl.argmin(v, 0))


def test_reductions_count_the_padding():
    x = torch.randint(-2, 3, (512,)).float()
    for n in (0, 2, 65, 300, 512):
        out, where = output(2), output(2, dtype=torch.int32)
        padded_kernel[(1,)](dev(x), out, where, n)
        padded = torch.where(torch.arange(512) < n, x, 3.0)
        check(out, [padded.sum(), padded.max()])
        check(where, [padded.numpy().argmax(), padded.numpy().argmin()])


def test_argmax_of_nothing_but_nan_is_an_index():
    where = output(2, dtype=torch.int32)
    padded_kernel[(1,)](torch.full((512,), math.nan), output(2), where, 512)
    assert ((where >= 0) & (where < 512)).all()


@triton.jit
def compose(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def ordered_kernel(scales, shifts, out):
    i = tl.arange(0, 256)
    _, state = tl.reduce((tl.load(scales + i), tl.load(shifts + i)), 0, compose)
    tl.store(out, state)


def test_a_long_reduction_keeps_its_order():
    scales, shifts = 2 * torch.randint(0, 2, (256,)) - 1, torch.randint(-99, 99, (256,))
    out, state = output(1, dtype=torch.int64), 0
    ordered_kernel[(1,)](dev(scales), dev(shifts), out)
    for scale, shift in zip(scales.tolist(), shifts.tolist(), strict=True):
        state = state * scale + shift
    check(out, [state])


@triton.jit
def masked_sum_kernel(x, out, n, START: tl.constexpr):
    i = tl.arange(0, 64)
    total = tl.full((64,), START, tl.float32)
    for done in range(0, n, 64):
        total += tl.load(x + done + i, mask=done + i < n, other=0.0)
    tl.store(out + i, 1 / total, mask=i >= 60)


@pytest.mark.parametrize("start", [0.0, -0.0])
def test_a_masked_sum_has_the_right_sign_of_zero(start):
    out = output(64)
    masked_sum_kernel[(1,)](torch.ones(20), out, 20, start)
    check(out, [SENTINEL] * 60 + [math.inf] * 4)


@triton.jit
def long_accumulator_kernel(x, out, n):
    r, c = tl.arange(0, 2)[:, None], tl.arange(0, 512)[None, :]
    total, peak = r + c, tl.full((512,), -7, tl.int32)
    for done in range(0, n, 512):
        total += tl.load(x + r * n + done + c, mask=done + c < n, other=1)
        i = done + tl.arange(0, 512)
        peak = tl.maximum(peak, tl.load(x + i, mask=i < n, other=-9))
    tl.store(out + tl.arange(0, 2), tl.sum(total, 1))
    tl.store(out + 2, tl.max(peak, 0))


@pytest.mark.parametrize("n", [0, 1100])
def test_a_long_accumulator_keeps_its_first_value_and_padding(n):
    x, out = torch.randint(-99, 99, (2, n), dtype=torch.int32), output(3, dtype=torch.int32)
    long_accumulator_kernel[(1,)](dev(x), out, n)
    totals = x.sum(1) + -n % 512 + sum(range(512)) + torch.tensor([0, 512])
    check(out, [*totals, max([-7, *x[0].tolist()])])


@triton.jit
def masked_accumulator_kernel(x, out, n):
    r, c = tl.arange(0, 2)[:, None], tl.arange(0, 512)[None, :]
    total = r + c
    for done in range(0, n, 512):
        live = done + c < n
        total = tl.where(live, total + tl.load(x + r * n + done + c, mask=live, other=1), total)
    tl.store(out + tl.arange(0, 2), tl.sum(total, 1))


def test_a_masked_accumulator_skips_its_padding():
    x, out = torch.randint(-99, 99, (2, 700), dtype=torch.int32), output(2, dtype=torch.int32)
    masked_accumulator_kernel[(1,)](dev(x), out, 700)
    check(out, x.sum(1) + sum(range(512)) + torch.tensor([0, 512]))


@triton.jit
def advancing_kernel(x, out, steps):
    i = tl.arange(0, 32)
    p, total, step = x + i, tl.zeros((32,), tl.int32), 0
    while step < steps:
        total += tl.load(p)
        if step % 2 == 0:
            p += 5
            p += step
        p += 1
        step += 1
    tl.store(out + i, total + tl.load(p))


@pytest.mark.parametrize("steps", [0, 5])
def test_pointers_that_advance_in_while_and_if_stay_contiguous(steps):
    x, out = torch.randint(0, 99, (100,), dtype=torch.int32), output(32, dtype=torch.int32)
    compiled = advancing_kernel[(1,)](dev(x), out, steps)
    offsets = [0, 6, 7, 15, 16, 26][: steps + 1]
    check(out, sum(x[offset:][:32] for offset in offsets))
    assert "gather" not in compiled.asm["llir"]


@triton.jit
def zeros_kernel(x, out, n):
    i = tl.arange(0, 512)
    tl.store(out, 1 / tl.sum(tl.load(x + i, mask=i < n, other=0.0)))


def test_a_sum_is_negative_zero_only_if_every_term_is():
    for n, expected in [(512, -math.inf), (511, math.inf)]:
        out = output(1)
        zeros_kernel[(1,)](torch.full((512,), -0.0), out, n)
        check(out, [expected])
