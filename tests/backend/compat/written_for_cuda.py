"""These would pass on a machine with a GPU. test_cuda.py runs them under `triton-riscv python`."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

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


def test_a_wrapper_as_inductor_writes_it():
    from torch._C import _cuda_getCurrentRawStream as get_raw_stream

    guards, x = torch._C._dynamo.guards, torch.ones(2, 3, device="cuda")
    guards.assert_size_stride(x, (2, 3), (3, 1))
    with torch.cuda._DeviceGuard(x.device.index):
        torch.cuda.set_device(0)
        out = guards._empty_strided_cuda((3, 2), (1, 3), torch.float32)
        assert get_raw_stream(0) == torch.cuda.current_stream().cuda_stream
        scale_kernel[(1,)](x, out, 6, 2.0)
    result = guards._reinterpret_tensor(out, (6,), (1,), 0)
    assert out.stride() == (1, 3) and result.is_cuda and result.tolist() == [2] * 6
    assert not guards._empty_strided_cpu_pinned((2,), (1,), torch.int8).is_cuda


@triton.jit
def uniform_kernel(out, seed, offset):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.rand(seed, offset + i))


def uniform(generator):
    """As libraries of kernels draw: from the state's seed and offset, which they then advance."""
    state, out = generator.get_state(), torch.empty(8, device="cuda")
    seed, offset = state.view(torch.int64)
    uniform_kernel[(1,)](out, int(seed), int(offset))
    offset += 8
    generator.set_state(state)
    return out


@pytest.fixture(params=["default", "own"])
def generator(request):
    is_own = request.param == "own"
    return (torch.Generator("cuda") if is_own else torch.cuda.default_generators[0]).manual_seed(7)


def draws(generator):
    made = [uniform(generator), torch.rand(8, device="cuda", generator=generator)]
    made += [torch.rand(8, device="cuda", generator=generator), uniform(generator)]
    return torch.cat(made).tolist()


def test_a_generators_state_is_a_seed_and_an_offset(generator):
    assert generator.get_state().view(torch.int64).tolist() == [7, 0]
    uniform(generator)
    assert (generator.initial_seed(), generator.get_offset()) == (7, 8)
    generator.set_offset(2**40)
    assert generator.get_state().view(torch.int64).tolist() == [7, 2**40]
    assert generator.manual_seed(2**64 - 1).get_state().view(torch.int64).tolist() == [-1, 0]
    assert generator.device.type == "cuda"
    with pytest.raises(RuntimeError, match="multiple of 4"):
        generator.set_offset(3)


def test_a_state_repeats_what_kernels_and_operators_drew(generator):
    first = draws(generator)
    torch.rand(3, device="cuda", generator=generator)
    state, copies = generator.get_state().clone(), [generator.clone_state(), deepcopy(generator)]
    second = draws(generator)
    assert len({*first, *second}) == 64
    assert draws(generator.set_state(state)) == second
    for other in (*copies, torch.Generator("cuda").set_state(state)):
        assert draws(other) == second
    assert draws(generator.manual_seed(7)) == first


def test_reading_the_default_state_changes_nothing_and_setting_it_repeats():
    torch.manual_seed(3)
    expected = [torch.rand(4, device="cuda").tolist() for _ in range(2)]
    torch.manual_seed(3)
    torch.rand(4, device="cuda", generator=torch.cuda.default_generators[0])
    state = torch.cuda.get_rng_state()
    for _ in range(2):
        assert torch.rand(4, device="cuda").tolist() == expected[1]
        torch.cuda.set_rng_state(state)


def test_recomputation_repeats_a_kernels_random_numbers():
    x = torch.ones(8, device="cuda", requires_grad=True)
    y = checkpoint(lambda x: x * uniform(torch.cuda.default_generators[0]), x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y)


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
