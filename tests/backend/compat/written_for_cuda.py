"""These would pass on a machine with a GPU. test_cuda.py runs them under `triton-riscv python`."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
DEVICE = triton.runtime.driver.active.get_active_torch_device()


@triton.jit
def scale_kernel(x, out, n, factor):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(out + i, factor * tl.load(x + i, mask=i < n), mask=i < n)


def scale(x, factor, out=None):
    assert x.is_cuda and x.device.type == "cuda" and x.device == DEVICE
    out = torch.empty(x.shape, device=x.device) if out is None else out
    scale_kernel[(triton.cdiv(x.numel(), 64),)](x.contiguous(), out, x.numel(), factor)
    return out


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(4, device=0),
        lambda: torch.ones(8, device=torch.device(0))[::2] * torch.tensor(1.0),
        lambda: torch.ones(4, pin_memory=True).to(device="cuda:0", non_blocking=True),
        lambda: torch.ones(4).double().to("cuda", torch.float32),
        lambda: torch.ones(4).type_as(torch.zeros(1).cuda()),
        lambda: torch.zeros(1, device="cuda").new_ones(4),
        lambda: torch.cat(torch.ones_like(torch.zeros(4), device="cuda").split(2)),
        lambda: torch.as_tensor(np.ones(4, np.float32), device="cuda"),
    ],
)
def test_ways_to_the_device(make):
    assert scale(make(), 2.0).cpu().numpy().tolist() == [2] * 4


def test_a_move_is_a_copy_and_staying_is_not():
    host = torch.ones(4)
    there = host.cuda()
    before = there.cpu()
    scale(there, 3.0, out=there.to("cuda").cuda())
    assert (host.sum(), before.sum(), there.sum()) == (4, 4, 12)
    assert host.copy_(there).device.type == before.device.type == "cpu" and not host.is_cuda


def test_default_device():
    with torch.device("cuda"):
        assert torch.ones(1).is_cuda and not torch.ones(1, device="cpu").is_cuda
    assert not torch.ones(1).is_cuda


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return scale(x, 3.0)

    @staticmethod
    def backward(context, gradient):
        return scale(gradient, 3.0) + torch.zeros(1, device="cuda")


def test_a_step_of_training():
    layer = torch.nn.Linear(4, 1, bias=False).to("cuda")
    before, optimizer = layer.weight.detach().cpu(), torch.optim.SGD(layer.parameters(), lr=1)
    Triple.apply(layer(torch.ones(4, device="cuda"))).sum().backward()
    assert layer.weight.grad.is_cuda
    optimizer.step()
    torch.testing.assert_close(layer.weight.cpu(), before - 3)
    with torch.autocast("cuda"):
        assert layer(torch.ones(1, 4).cuda()).dtype == torch.float16


def test_recomputation_and_hooks():
    x = torch.ones(4, device="cuda", requires_grad=True)
    x.register_hook(lambda gradient: scale(gradient, 2.0))
    checkpoint(lambda x: Triple.apply(x) * x, x, use_reentrant=False).sum().backward()
    assert x.grad.tolist() == [12] * 4


@pytest.mark.slow
def test_compiled_results_follow_their_inputs():
    compiled = torch.compile(lambda x: x @ x + 1, backend="triton_riscv")
    assert scale(compiled(torch.ones(2, 2, device="cuda")), 2.0).tolist() == [[6, 6]] * 2
    assert not compiled(torch.ones(2, 2)).is_cuda


def test_threads_and_children():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lambda: scale(torch.ones(1, device="cuda"), 2.0)).result() == 2
    subprocess.run([sys.executable, "-c", "import torch; torch.ones(1).cuda()"], check=True)


def test_the_answers_agree():
    device = torch.cuda.current_device()
    properties = torch.cuda.get_device_properties(device)
    tritons = triton.runtime.driver.active.utils.get_device_properties(device)
    assert device == torch.ones(1).cuda().get_device() < torch.cuda.device_count()
    assert (properties.major, properties.minor) == torch.cuda.get_device_capability()
    assert properties.name == torch.cuda.get_device_name()
    assert properties.multi_processor_count == tritons["multiprocessor_count"]
    assert len(torch.cuda.get_rng_state_all()) == torch.cuda.device_count()
    assert torch.cuda.is_initialized() and torch.cuda.get_arch_list()
    assert torch.cuda.mem_get_info()[1] == properties.total_memory


def test_events_and_streams():
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    with torch.cuda.stream(torch.cuda.Stream()):
        start.record()
        scale(torch.ones(4, device="cuda"), 2.0)
        end.record()
    torch.cuda.synchronize()
    assert start.elapsed_time(end) > 0


def test_seeds():
    generator = torch.Generator(device="cuda")
    draws = []
    for _ in range(2):
        torch.cuda.manual_seed(1)
        own = torch.rand(2, device="cuda", generator=generator.manual_seed(2))
        draws.append(torch.randn(2, device="cuda") + own)
    assert torch.equal(*draws) and isinstance(generator, torch.Generator)


def test_loading():
    torch.save(torch.ones(2), file := io.BytesIO())
    file.seek(0)
    assert torch.load(file, map_location="cuda").is_cuda


def test_custom_operators_follow_the_device():
    @torch.library.custom_op("written_for_cuda::twice", mutates_args=(), device_types="cuda")
    def twice(x: torch.Tensor) -> torch.Tensor:
        return scale(x, 2.0)

    assert twice(torch.ones(1).cuda()).is_cuda
    twice.register_kernel("cpu", lambda x: -x)
    assert (twice(torch.ones(1).cuda()).item(), twice(torch.ones(1)).item()) == (2, -1)
