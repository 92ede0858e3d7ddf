"""Launches on a board: its memory, its clock and its crashes."""

import ctypes
import mmap
import time

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from support.add import launch_add, new_add_kernel
from support.board import StandIn
from support.c_kernels import c_kernel
from triton_riscv import (
    DeviceAssertionError,
    KernelCrashError,
    LaunchError,
    compile_ttir,
    from_numpy,
)
from triton_riscv.remote.boards import board as remote_board
from triton_riscv.remote.boards import placement
from triton_riscv.remote.boards.board_process import BoardProcess
from triton_riscv.remote.replies import Kind
from triton_riscv.settings import usable_cores
from triton_riscv.system import isa

pytestmark = pytest.mark.usefixtures("board")
add = new_add_kernel()


def pages(count, dtype=np.uint8):
    """At a high address, which a board does not have."""
    return np.frombuffer(mmap.mmap(-1, count * mmap.PAGESIZE), dtype)


@pytest.fixture
def traffic(monkeypatch):
    """Gives the bytes that went to the board and came from it since it was last asked."""
    counts, send, receive = [0, 0], BoardProcess.send, BoardProcess.receive

    def counted_send(self, data):
        counts[0] += len(data)
        send(self, data)

    def counted_receive(self):
        reply = receive(self)
        counts[1] += len(reply.text) * (reply.kind == Kind.CHANGED)
        return reply

    def since():
        moved, counts[:] = tuple(counts), (0, 0)
        return moved

    monkeypatch.setattr(BoardProcess, "send", counted_send)
    monkeypatch.setattr(BoardProcess, "receive", counted_receive)
    return since


@pytest.mark.parametrize(
    ("cpu", "arch", "vlen"),
    [
        ("sifive-u54", "rv64gc", 0),
        (isa.qemu_cpu("rv64gcv_zbb", 128) + ",zfa=false", "rv64gcv_zbb", 128),
        (isa.qemu_cpu("rv64gcv", 1024) + ",zfa=false", "rv64gcv_zvl1024b", 1024),
    ],
    ids=["no V", "128", "1024"],
)
def test_the_board_is_detected(use_ssh, tmp_path, cpu, arch, vlen):
    use_ssh(StandIn(tmp_path, cpu).ssh)
    assert ("vfadd" in launch_add().asm["asm"]) == bool(vlen)
    driver = triton.runtime.driver.active
    properties = driver.utils.get_device_properties()
    assert (driver.get_current_target().arch, properties["vlen"]) == (arch, vlen)
    assert properties["multiprocessor_count"] == usable_cores()


def test_the_users_isa_and_threads_win(use_ssh, tmp_path, monkeypatch):
    use_ssh(StandIn(tmp_path, "sifive-u54").ssh)
    monkeypatch.setenv("TRITON_RISCV_THREADS", "5")
    arenas = from_numpy(np.zeros(5, np.uint64))
    c_kernel("meet", "*i32", "i32", "*u64")[(5,)](from_numpy(np.zeros(1, np.int32)), 5, arenas)
    assert len(set(arenas.data)) == 5
    monkeypatch.setenv("TRITON_RISCV_MARCH", "rv64gcv")
    with (
        pytest.warns(RuntimeWarning, match="board seems to lack v"),
        pytest.raises(KernelCrashError, match=r"illegal instruction.* CPU lacks v\b"),
    ):
        launch_add()


@pytest.mark.parametrize("wrap", [from_numpy, torch.from_numpy], ids=["NumPy", "torch"])
def test_views_and_aliases_share_their_memory(wrap):
    x = pages(3, np.float32)
    x[:] = np.arange(x.size)
    expected = x.copy()
    expected[1030:1130] = x[1000:1100] + x[1030:1130]
    add[(1,)](wrap(x[1000:1100]), wrap(x[1030:1200]), wrap(x[1030:1130]), 100, 128)
    np.testing.assert_array_equal(x, expected)


def test_a_kernel_reaches_the_whole_storage_of_a_view():
    for x in torch.ones(5000), np.ones(5000, np.float32):
        first = x[:1] if torch.is_tensor(x) else from_numpy(x[:1])
        add[(5,)](first, triton.reinterpret(first, tl.float32), first, 5000, 1024)
        assert (x == 2).all()


@triton.jit
def tile_kernel(source, out, nothing):
    out.store([0, 0], source.load([1, 4]))


def test_descriptors_empty_tensors_and_ttir_alone():
    matrix, out = torch.arange(32.0).view(4, 8), torch.zeros(2, 4)
    descriptors = (TensorDescriptor.from_tensor(t, [2, 4]) for t in (matrix, out))
    tile_kernel[(1,)](*descriptors, torch.zeros(0))
    assert torch.equal(out, matrix[1:3, 4:])
    x = from_numpy(pages(1, np.float32) + 1)
    compile_ttir(launch_add().asm["ttir"])[(1,)](x, x, x, 3)
    assert x.data[:4].tolist() == [2, 2, 2, 1]


@triton.jit
def step_kernel(table, address):
    """Adds to what each entry and `address` point at, and then advances the entry."""
    entry = table + tl.program_id(0)
    pointer = tl.load(entry).to(tl.pointer_type(tl.int32))
    tl.store(pointer, tl.load(pointer) + 1)
    tl.store(entry, (pointer + 1).to(tl.int64))
    tl.atomic_add(address.to(tl.pointer_type(tl.int32)), 10)


def test_stored_pointers_work_in_both_directions():
    rows = [torch.from_numpy(pages(1, np.int32)), torch.zeros(4, dtype=torch.int32)]
    arrays = [pages(1, np.int32), pages(1, np.int32)]
    addresses = [*(row.data_ptr() for row in rows), arrays[0].ctypes.data]
    table = torch.tensor(addresses)
    for _ in range(2):
        step_kernel[(3,)](table, arrays[1].ctypes.data)
    assert [row[:3].tolist() for row in (*rows, *arrays)] == [[1, 1, 0]] * 3 + [[60, 0, 0]]
    assert table.tolist() == [address + 8 for address in addresses]


@triton.jit
def chase_kernel(table):
    inner = tl.load(table).to(tl.pointer_type(tl.int64))
    tl.store(tl.load(inner).to(tl.pointer_type(tl.int8)), 7)


def test_a_table_may_point_to_a_table():
    tensors = [torch.from_numpy(pages(1, dtype)) for dtype in (np.int8, np.int64)]
    tensors[1][0] = tensors[0].data_ptr()
    chase_kernel[(1,)](torch.tensor([tensors[1].data_ptr()]))
    assert tensors[0][0] == 7


def test_integers_that_look_like_addresses_stay_in_a_kernel_without_conversions():
    x, out = torch.from_numpy(pages(1, np.int64)), torch.zeros(1, dtype=torch.int64)
    x[0] = x.data_ptr()
    add[(1,)](x, x, out, 1, 2)
    assert out.item() == 2 * x.data_ptr()


@triton.jit
def mixed_kernel(record, number, out):
    """The record holds a pointer and then a number."""
    pointer = tl.load(record).to(tl.pointer_type(tl.int64))
    tl.store(pointer, tl.load(record + 1) // 3)
    tl.store(pointer + 1, number // 3)
    tl.store(pointer + 2, pointer.to(tl.int64) // 3)
    i = tl.arange(0, 64)
    tl.store(out + i, (i.to(tl.int64) << 30) + 0x1E37_0008)


def test_integers_that_look_like_addresses_stay_beside_real_pointers():
    tensors = [torch.from_numpy(pages(1, np.int64)) for _ in range(3)]
    target, record, out = tensors
    record[0] = record[1] = address = target.data_ptr()
    mixed_kernel[(1,)](record, address + 16, out)
    assert target[:3].tolist() == [address // 3, (address + 16) // 3, address // 3]
    assert record[:2].tolist() == [address, address]
    assert placement._FIRST + 8 in out.tolist()  # as if it were the board's address of a tensor
    assert out[:64].tolist() == [(i << 30) + 0x1E37_0008 for i in range(64)]


@triton.jit
def gather_kernel(table, out):
    """Each pointer is converted, in both directions, far outside its tensor."""
    i = tl.arange(0, 8)
    pointers = (tl.load(table + i) - 40_000).to(tl.pointer_type(tl.int32)) + 10_000
    tl.store(out + i, tl.load(pointers))
    tl.store(table + i, (pointers - 10_000).to(tl.int64) + 40_004)


@pytest.mark.parametrize("lowering", ["vector", "scalar"])
def test_blocks_of_pointers_are_converted(monkeypatch, lowering):
    monkeypatch.setenv("TRITON_RISCV_LOWERING", lowering)
    rows = [torch.full((50_000 if i % 2 else 2,), i, dtype=torch.int32) for i in range(8)]
    table, out = torch.tensor([row.data_ptr() for row in rows]), torch.zeros(8, dtype=torch.int32)
    gather_kernel[(1,)](table, out)
    assert out.tolist() == list(range(8))
    assert table.tolist() == [row.data_ptr() + 4 for row in rows]


def test_a_low_pointer_beside_a_tensor_is_not_taken_for_zeros():
    place = ctypes.CDLL(None).mmap
    place.restype, place.argtypes = ctypes.c_size_t, [ctypes.c_long] * 6
    low = place(0xA000_0000, mmap.PAGESIZE, 3, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    assert low == 0xA000_0000
    table, byte = (ctypes.c_uint64 * 1).from_address(low), ctypes.c_uint8.from_address(low + 99)
    table[0], byte.value = low + 99, 41
    c_kernel("follow", "*u64")[(1,)](from_numpy(np.ctypeslib.as_array(table)))
    assert byte.value == 42


def test_a_pointer_to_memory_of_no_tensor_is_a_clear_error():
    memory, tensor = mmap.mmap(-1, 1 << 16), from_numpy(pages(1))
    addresses = [tensor.data_ptr(), ctypes.addressof(ctypes.c_char.from_buffer(memory)) + 999]
    with pytest.raises(KernelCrashError, match=r"segmentation fault.*\n.*sees only its arguments"):
        c_kernel("follow", "*u64")[(2,)](from_numpy(np.array(addresses, np.uint64)))
    assert not tensor.data.any()
    launch_add()


def test_a_store_outside_the_tensors_or_to_read_only_memory_is_an_error():
    memory, visit = mmap.mmap(-1, mmap.PAGESIZE), c_kernel("visit", "*i32")
    with pytest.raises(KernelCrashError, match=r"visit wrote to 0x\w+010, which is read-only or"):
        visit[(5,)](from_numpy(np.frombuffer(memory, np.int32, 4)))
    assert not any(memory[:])
    with pytest.raises(KernelCrashError, match="read-only"):
        visit[(1,)](from_numpy(np.frombuffer(mmap.mmap(-1, 4, prot=mmap.PROT_READ), np.int32)))
    visit[(4,)](from_numpy(np.frombuffer(memory, np.int32, 4)))
    assert np.frombuffer(memory, np.int32, 5).tolist() == [1, 1, 1, 1, 0]


def test_a_crash_names_its_line_and_a_failed_assertion_its_message(capfd):
    where = rf"at .*test_board\.py:{chase_kernel.starting_line_number + 3}"
    with pytest.raises(KernelCrashError, match=rf"chase_kernel crashed.* 0x40\n  {where}"):
        chase_kernel[(1,)](torch.tensor([64]))
    with pytest.raises(DeviceAssertionError, match=r"fail_at, program \(2, 0, 0\): as asked"):
        c_kernel("fail_at", "i32")[(4,)](2)
    c_kernel("say")[(200,)]()
    expected = [f"program {x} says {x / 4:.2f}" for x in range(200)]
    assert sorted(capfd.readouterr().out.splitlines()) == sorted(expected)


def test_only_what_changed_travels(traffic):
    x, out = torch.rand(1 << 19), torch.empty(1 << 19)

    def launch():
        traffic()
        add[(128,)](x, x, out, 1 << 19, 4096)
        assert torch.equal(out, 2 * x)
        return traffic()

    assert min(launch()) >= x.nbytes
    assert launch() < (300, 1)
    x.numpy()[300_000] += 1  # behind torch's back
    sent, received = launch()
    assert 4096 < sent < 4096 + 300 and received == 4096
    out.zero_()
    assert min(launch()) >= out.nbytes


def test_a_board_forgets_before_it_is_full_and_refuses_what_cannot_fit(monkeypatch, traffic):
    launch_add()
    guest = remote_board._board.guest
    monkeypatch.setattr(guest, "description", guest.description._replace(memory_bytes=4 << 20))
    visit, tensors = c_kernel("visit", "*i32"), [np.ones(200_000, np.int32) for _ in range(2)]
    for count in 2, 3:
        for tensor in tensors:
            traffic()
            visit[(9,)](from_numpy(tensor))
            assert traffic()[0] > tensor.nbytes and tensor[7:10].tolist() == [count, count, 1]
    with pytest.raises(LaunchError, match="are 1,024 MiB, but board has room for 2 MiB"):
        visit[(1,)](from_numpy(pages((1 << 30) // mmap.PAGESIZE, np.int32)))


def test_do_bench_and_autotune_read_the_boards_clock(monkeypatch):
    x, calls, receive = torch.ones(64), [], BoardProcess.receive

    def over_a_slow_link(self):
        """The board says that each launch took a microsecond for each one so far."""
        time.sleep(0.01)
        reply = receive(self)
        if reply.kind != Kind.FINISHED:
            return reply
        assert reply.address > 0
        calls.append(reply)
        return reply._replace(address=1000 * len(calls))

    monkeypatch.setattr(BoardProcess, "receive", over_a_slow_link)
    times = triton.testing.do_bench(lambda: add[(1,)](x, x, x, 0, 64), return_mode="all")
    assert len(calls) < 30
    assert times == pytest.approx([n / 1000 for n in range(1, len(calls) + 1)][-len(times) :])
    configs = [triton.Config({"BLOCK": block}) for block in (32, 64)]
    tuned = triton.autotune(configs, key=[])(add)
    tuned[(1,)](x, x, x, 0)
    assert max(tuned.configs_timings[configs[1]]) < len(calls) / 1000
    assert triton.testing.do_bench(lambda: time.sleep(0.002), warmup=1, rep=5) >= 2
