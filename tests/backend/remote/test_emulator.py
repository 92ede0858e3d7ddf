"""The `qemu` target: its process, and the memory that it mirrors."""

import ctypes
import mmap
import os
import select
import shlex
import signal
import subprocess

import numpy as np
import pytest

from support.c_kernels import c_kernel
from support.children import run_script, script_command
from triton_riscv import KernelCrashError, LaunchError, SettingError, from_numpy
from triton_riscv.remote.qemu import emulator
from triton_riscv.remote.qemu.mirror import Mirror
from triton_riscv.tools import installed_tools

pytestmark = pytest.mark.usefixtures("qemu")


def follow(addresses):
    table = from_numpy(np.array(addresses, np.uint64))
    c_kernel("follow", "*u64")[(len(addresses),)](table)


def assert_launches_work():
    visits = from_numpy(np.zeros(5, np.int32))
    c_kernel("visit", "*i32")[(5,)](visits)
    assert visits.data.tolist() == [1] * 5


def protect(pages, index, protection):
    address = ctypes.c_void_p(pages.ctypes.data + index * mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(mmap.PAGESIZE), protection) == 0


def own_pages(count):
    return np.frombuffer(mmap.mmap(-1, count * mmap.PAGESIZE), np.uint8)


def logging_emulator(folder):
    """Returns a wrapper, and the file to which it writes each emulator's arguments and status."""
    wrapper, log = folder / "my qemu", folder / "log"
    qemu, to_log = shlex.quote(str(installed_tools().path("qemu"))), f">> {shlex.quote(str(log))}"
    wrapper.write_text(f'#!/bin/sh\necho "$@" {to_log}\n{qemu} "$@"\necho $? {to_log}\n')
    wrapper.chmod(0o755)
    return str(wrapper), log


@pytest.mark.parametrize("threads", [1, 4])
def test_memory_that_is_no_argument_arrives_fresh_at_each_launch(monkeypatch, threads):
    monkeypatch.setenv("TRITON_RISCV_THREADS", str(threads))
    data = np.zeros(6 << 20, np.uint8)
    touched = np.random.default_rng(0).choice(data.size, 500, replace=False)
    for start in (1, 7):
        data[:] = start
        follow(data.ctypes.data + touched)
        assert (data[touched] == start + 1).all()
        assert np.count_nonzero(data != start) == touched.size


def test_pages_between_holes_are_found():
    pages = own_pages(33)
    for hole in range(0, 33, 4):
        protect(pages, hole, 0)
    offsets = [page * mmap.PAGESIZE + 9 for page in reversed(range(33)) if page % 4]
    follow([pages.ctypes.data + offset for offset in offsets])
    assert (pages[offsets] == 1).all()


def test_only_changed_bytes_come_back(monkeypatch):
    page = own_pages(1)
    conclude = emulator._Emulator.conclude

    def after_a_neighbour_wrote(*arguments):
        page[[99, 101]] = 5
        conclude(*arguments)

    monkeypatch.setattr(emulator._Emulator, "conclude", after_a_neighbour_wrote)
    follow([page.ctypes.data + 100])
    assert page[99:102].tolist() == [5, 1, 5]


def test_a_write_to_read_only_memory_is_an_error():
    page = own_pages(1)
    protect(page, 0, mmap.PROT_READ)
    with pytest.raises(
        LaunchError, match=f"follow wrote to read-only .* {page.ctypes.data + 3:#x}"
    ):
        follow([page.ctypes.data + 3])
    assert_launches_work()


@pytest.mark.parametrize("address", [0, 0x1008, 1 << 44, 0xDEAD << 48])
def test_a_wild_pointer_is_a_crash_that_leaves_tensors_alone(monkeypatch, address):
    monkeypatch.setenv("TRITON_RISCV_THREADS", "1")
    byte = np.zeros(1, np.uint8)
    with pytest.raises(KernelCrashError, match="kernel follow crashed: segmentation fault"):
        follow([byte.ctypes.data, address])
    assert byte[0] == 0
    assert_launches_work()


def test_a_trap_is_a_crash():
    with pytest.raises(KernelCrashError, match="kernel trap crashed: illegal instruction"):
        c_kernel("trap", "*i32")[(1,)](from_numpy(np.zeros(1, np.int32)))
    assert_launches_work()


def test_an_emulator_that_was_killed_is_replaced():
    assert_launches_work()
    process = emulator._emulator.guest._process
    process.kill()
    process.wait()
    assert_launches_work()


@pytest.fixture
def bytes_at():
    """Maps memory at the first of some addresses that is free."""
    libc, fixed_noreplace, placed = ctypes.CDLL(None), 0x100000, []
    libc.mmap.restype = ctypes.c_void_p
    libc.mmap.argtypes = [ctypes.c_size_t] * 2 + [ctypes.c_int] * 3 + [ctypes.c_long]
    libc.munmap.argtypes = [ctypes.c_size_t] * 2
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | fixed_noreplace

    def place(addresses, size):
        access = mmap.PROT_READ | mmap.PROT_WRITE
        address = next(a for a in addresses if libc.mmap(a, size, access, flags, -1, 0) == a)
        placed.append((address, size))
        return np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(address))

    yield place
    for address, size in placed:
        libc.munmap(address, size)


def emulators_mappings(word):
    """Where the first mapping that is described so begins, in one new emulator after another."""
    for _ in range(5):
        emulator.stop()
        assert_launches_work()
        with open(f"/proc/{emulator._emulator.guest._process.pid}/maps") as maps:
            yield next(int(line.partition("-")[0], 16) for line in maps if word in line)


def test_an_address_that_the_emulator_uses_gets_a_new_emulator(bytes_at):
    visits = bytes_at(emulators_mappings("qemu-riscv64"), mmap.PAGESIZE).view(np.int32)[:4]
    first = emulator._emulator.guest
    c_kernel("visit", "*i32")[(4,)](from_numpy(visits))
    assert visits.tolist() == [1] * 4
    assert emulator._emulator.guest is not first


@pytest.mark.parametrize("is_argument", [True, False])
@pytest.mark.parametrize(
    ("mapping", "offset"), [("rwxp", 64 << 20), ("[stack]", -(1 << 20)), ("[stack]", -(1 << 30))]
)
def test_memory_that_comes_piece_by_piece_is_never_the_emulators(
    bytes_at, mapping, offset, is_argument
):
    size = 80 << 20
    data = bytes_at(
        (at + offset - size + mmap.PAGESIZE for at in emulators_mappings(mapping)), size
    )
    last = data[-mmap.PAGESIZE :]
    last[0] = 41
    table = from_numpy(np.array([last.ctypes.data], np.uint64))
    c_kernel("follow", "*u64", "*u8")[(1,)](table, from_numpy(data) if is_argument else None)
    assert last[0] == 42


def test_a_large_tensor_near_the_top_of_the_address_space(bytes_at):
    x = bytes_at([0x7FFB_E000_0000], 80 << 20).view(np.int32)
    x[0] = 41
    c_kernel("visit", "*i32")[(1,)](from_numpy(x))
    assert x[0] == 42


@pytest.mark.parametrize(
    ("count", "step", "most_bytes", "most_pieces"),
    [(200, 5 << 20, 200 << 16, 202), (16384, 4096, 100 << 20, 128)],
    ids=["scattered", "dense"],
)
def test_what_is_copied_follows_what_is_touched(monkeypatch, count, step, most_bytes, most_pieces):
    data, pieces, clear = own_pages((1 << 30) // mmap.PAGESIZE), [], Mirror.clear
    monkeypatch.setattr(Mirror, "clear", lambda self: (pieces.extend(self._regions), clear(self)))
    table = from_numpy(data.ctypes.data + step * np.arange(count, dtype=np.uint64))
    c_kernel("follow", "*u64", "*u8")[(count,)](table, from_numpy(data))
    assert (data[::step][:count] == 1).all()
    assert sum(piece.length for piece in pieces) <= most_bytes
    assert len(pieces) <= most_pieces


def test_a_python_without_address_randomisation_can_launch(tmp_path):
    code = """
    import ctypes, os
    personality, no_randomisation = ctypes.CDLL(None).personality, 0x40000
    if personality(no_randomisation) == 0:  # as a debugger starts a program
        os.execv(sys.executable, [sys.executable, __file__])

    from support.c_kernels import c_kernel
    heap = next(line for line in open("/proc/self/maps") if "[heap]" in line)
    start, end = (int(word, 16) for word in heap.split()[0].split("-"))
    import numpy as np
    from triton_riscv import from_numpy
    whole_heap = np.ctypeslib.as_array((ctypes.c_int32 * ((end - start) // 4)).from_address(start))
    c_kernel("say", "*i32")[(1,)](from_numpy(whole_heap))
    """
    assert run_script(tmp_path, code).stdout == "program 0 says 0.00\n"


def test_one_emulator_serves_all_launches_and_exits_normally(tmp_path):
    wrapper, log = logging_emulator(tmp_path)
    code = """
    from support.c_kernels import c_kernel
    for _ in range(3):
        print("before")
        c_kernel("say")[(1,)]()
    """
    child = run_script(
        tmp_path, code, TRITON_RISCV_QEMU=wrapper, TRITON_RISCV_QEMU_CPU="rv64,v=off"
    )
    assert child.stdout == "before\nprogram 0 says 0.00\n" * 3
    arguments, status = log.read_text().splitlines()
    assert arguments.startswith("-cpu rv64,v=off ")
    assert status == "0"


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("QEMU", "/no/such/qemu", "TRITON_RISCV_QEMU is '/no/such/qemu', which is not an exec"),
        ("QEMU", "false", "did not start: it exited with status 1"),
        ("QEMU_CPU", "rv64,sparkle=true", "(?s)did not start.*sparkle.*TRITON_RISCV_QEMU_CPU"),
    ],
)
def test_an_emulator_that_cannot_start_is_explained(monkeypatch, name, value, message):
    with monkeypatch.context() as patch:
        patch.setenv(f"TRITON_RISCV_{name}", value)
        with pytest.raises(SettingError, match=message):
            assert_launches_work()
    assert_launches_work()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_endless_kernel_ends_with_python(tmp_path, ending):
    code = """
    import numpy as np
    from support.c_kernels import c_kernel
    from triton_riscv.remote.qemu import emulator
    from triton_riscv import from_numpy

    flag = from_numpy(np.zeros(1, np.int32))
    c_kernel("fail_at", "i32")[(1,)](-1)
    print(emulator._emulator.guest._process.pid)
    try:
        c_kernel("forever", "*i32")[(1,)](flag)
    except KeyboardInterrupt:
        c_kernel("visit", "*i32")[(1,)](flag)
        print("visits", flag.data[0])
    """
    with subprocess.Popen(script_command(tmp_path, code), stdout=subprocess.PIPE) as child:
        guest = os.pidfd_open(int(child.stdout.readline()))
        assert child.stdout.readline() == b"spinning\n"
        child.send_signal(ending)
        assert child.stdout.read() == (b"visits 1\n" if ending == signal.SIGINT else b"")
    assert select.select([guest], [], [], 30)[0]
    os.close(guest)
