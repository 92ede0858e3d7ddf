"""torch.compile with Inductor's Triton code, forward and backward, against eager torch.

Each function holds several operators, since most of a test's time goes to starting a compilation.
"""

import pytest
import torch
import torch.nn.functional as F
import triton

from support.add import new_add_kernel
from triton_riscv import DeviceAssertionError

pytestmark = pytest.mark.kernel

OPTIONS = {"cpu_backend": "triton", "compile_threads": 1, "triton.autotune_pointwise": False}


@pytest.fixture(autouse=True)
def launches():
    seen = []
    triton.knobs.runtime.launch_enter_hook.add(seen.append)
    yield seen
    triton.knobs.runtime.launch_enter_hook.remove(seen.append)
    torch.compiler.reset()


def results_and_gradients(function, inputs):
    results = function(*inputs)
    smooth = [result for result in results if result.requires_grad]
    if not smooth:
        return results
    generator = torch.Generator().manual_seed(1)
    weights = [torch.randn(r.shape, generator=generator).to(r.dtype) for r in smooth]
    leaves = [x for x in inputs if x.requires_grad]
    return *results, *torch.autograd.grad(smooth, leaves, weights, materialize_grads=True)


def compare(function, launches, *inputs, tol=1e-4, **how):
    compiled = torch.compile(function, fullgraph=True, options=OPTIONS, **how)
    actual = results_and_gradients(compiled, inputs)
    assert launches
    expected = results_and_gradients(function, inputs)
    torch.testing.assert_close(actual, expected, rtol=tol, atol=tol, equal_nan=True)


def activations(x, y):
    return F.gelu(x) + F.silu(y), F.softplus(x) * torch.tanh(y), F.elu(x).clamp(-0.5, 1) + y.relu()


def reductions(x, y):
    return x.sum(0), x.amax(1), (x * y).mean(), y.var(1), x.argmin(1), (x > 2).any(1)


def indexing(x, y):
    rows = y[:, 0].argmax().expand(5) // torch.arange(1, 6)
    columns = (y.detach().abs() * 9).long() % x.shape[1]
    return x[rows] * 2, x.gather(1, columns), x.scatter_add(1, columns, y)


def special_functions(x, y):
    p = y.abs() + 0.5
    return (
        p**x + torch.atan2(x, y) + torch.hypot(x, y) + p.log1p() + x.expm1() + p.rsqrt(),
        x.sin() * y.cos() + x.asinh() + x.tanh().acos() + x.erfc() + p.log10() + x.exp2(),
        p.detach().lgamma() + x.floor() + x.round() + torch.fmod(x, p) + x % p + x.sign(),
    )


def norms(x, y):
    return (
        F.layer_norm(x, x.shape[1:], y[0], y[1]),
        F.rms_norm(x, x.shape[1:]),
        F.group_norm(x.view(2, 6, -1), 3),
        F.batch_norm(x, None, None, training=True),
        F.normalize(y),
    )


def losses(x, y):
    return (
        F.cross_entropy(x, y.argmax(1), label_smoothing=0.1),
        F.binary_cross_entropy_with_logits(x, y.sigmoid()),
        F.smooth_l1_loss(x, y),
        x.logsumexp(0),
    )


def layouts(x, y):
    return (
        torch.cat([x, y.flip(0)], 1).T.contiguous(),
        F.pad(x, (2, 3), value=1.0).roll(4, 1),
        x[1::2, ::3].repeat(2, 2),
        x.tril() + torch.stack([x, y], -1).flatten(1)[:, 5:45],
    )


def scans_and_sorts(x, y):
    return x.cumsum(1), (1 + y / 9).detach().cumprod(0), x.logcumsumexp(1), *x.sort(1)


def images(x, y):
    image = x.view(1, 4, 12, 10)
    return (
        F.max_pool2d(image, 3, 2, 1),
        F.avg_pool2d(image, 2),
        F.interpolate(image, scale_factor=1.5, mode="bilinear"),
        F.pad(image, (1, 2, 2, 1), mode="reflect"),
    )


def integers(x, y):
    a, b = (x * 100).int(), (y.abs() * 9).long() + 1
    return (
        a // b + a % b + torch.div(a, b, rounding_mode="trunc"),
        (a << 2 ^ a >> 1).to(torch.uint8),
        (a > 0) & ~(b > 4),
        a.cumsum(1),
        torch.bucketize(x.detach(), torch.linspace(-2, 2, 9)),
    )


QUICK = [activations, reductions, indexing]
THOROUGH = [special_functions, norms, losses, layouts, scans_and_sorts, images, integers]


def pair(rows=12, dtype=torch.float32):
    return [torch.randn(rows, 40, dtype=dtype, requires_grad=True) for _ in range(2)]


@pytest.mark.parametrize(
    "function", QUICK + [pytest.param(f, marks=pytest.mark.slow) for f in THOROUGH]
)
def test_operators(function, launches):
    compare(function, launches, *pair())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "tol"), [(torch.float16, 2e-2), (torch.bfloat16, 1e-1), (torch.float64, 1e-7)]
)
def test_other_types(launches, dtype, tol):
    # Inductor keeps halves in f32 between operators, where eager torch rounds after each.
    compare(
        lambda x, y: (x.softmax(1) * y, F.gelu(x).sum(0)), launches, *pair(dtype=dtype), tol=tol
    )


@pytest.mark.slow
def test_dynamic_shapes(launches):
    for rows in 7, 3000:
        compare(reductions, launches, *pair(rows), tol=1e-3, dynamic=True)


@pytest.mark.slow
def test_dropout_keeps_its_share_and_its_gradient_agrees():
    x = torch.ones(20_000, requires_grad=True)
    y = torch.compile(lambda x: F.dropout(x, 0.25), options=OPTIONS)(x)
    y.sum().backward()
    assert torch.equal(x.grad, y.detach())
    assert abs((y == 0).float().mean() - 0.25) < 0.02


def test_an_index_out_of_range_raises():
    pick = torch.compile(lambda x, i: x[i] + 1, options=OPTIONS)
    assert pick(torch.arange(5.0), torch.tensor([4, -5])).tolist() == [5, 1]
    with pytest.raises(DeviceAssertionError, match="index out of bounds"):
        pick(torch.arange(5.0), torch.tensor([4, 5]))


def test_a_kernel_of_the_users_joins_the_graph(launches):
    kernel = new_add_kernel()

    def with_own_kernel(x, y):
        out = torch.empty_like(x)
        kernel[(2,)](x.sin(), y, out, x.numel(), BLOCK=32)
        return (out * 2,)

    compare(with_own_kernel, launches, torch.randn(50), torch.randn(50))
