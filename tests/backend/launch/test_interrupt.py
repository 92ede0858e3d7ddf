"""Ctrl-C during a launch."""

import signal
import subprocess
import textwrap

import pytest

from support.children import run_script, script_command

PRELUDE = """
import os, signal, threading, time
import numpy as np
import triton, triton.language as tl
from support.add import launch_add
from support.c_kernels import c_kernel
from triton_riscv import from_numpy

signal.alarm(120)
state = from_numpy(np.zeros(3, np.int32))
stuck_from = c_kernel("stuck_from", "*i32", "i32", "i32")

def press_once_begun(send=lambda: os.kill(os.getpid(), signal.SIGINT)):
    def press():
        while not state.data[0]:
            time.sleep(0.005)
        time.sleep(0.02)
        send()
    state.data[:] = 0
    threading.Thread(target=press, daemon=True).start()

def ends_with(error, launch, *how):
    press_once_begun(*how)
    try:
        launch()
    except error:
        launch_add()
        before = time.process_time()
        time.sleep(0.3)
        assert time.process_time() - before < 0.15, "a thread is still in the kernel"
    else:
        raise AssertionError("the launch was not interrupted")
"""


def run(tmp_path, code, threads=3):
    script = PRELUDE + textwrap.dedent(code)
    return run_script(tmp_path, script, TRITON_RISCV_THREADS=str(threads)).stdout


def test_ctrl_c_ends_a_launch_of_many_programs(target, tmp_path):
    code = """
    import numpy as np, triton, triton.language as tl
    from triton_riscv import from_numpy

    @triton.jit
    def count(x):
        tl.atomic_add(x, 1)

    x = from_numpy(np.zeros(1, np.int64))
    count[(1,)](x)
    try:
        print("started", flush=True)
        count[(2**31 - 1, 1000)](x)
    except KeyboardInterrupt:
        count[(5,)](x.zero_())
        print(x.data[0])
    """
    with subprocess.Popen(script_command(tmp_path, code), stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline() == b"started\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(1)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == b"5\n"
        finally:
            child.kill()


@pytest.mark.parametrize("team", ["", "import torch; torch.set_num_threads(3)"], ids=["own", "omp"])
def test_endless_programs_end_on_whichever_thread_they_run(native, tmp_path, team):
    code = f"""
    {team}
    stuck_from = c_kernel("stuck_from", "*i32", "i32", "i32")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    for programs, first, prints in (1, 0, 0), (3, 0, 0), (2, 1, 0), (1, 0, 1), (3, 0, 1):
        ends_with(KeyboardInterrupt, lambda: stuck_from[(programs,)](state, first, prints))
    to_itself = lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)
    ends_with(KeyboardInterrupt, lambda: stuck_from[(2,)](state, 0, 0), to_itself)
    """
    run(tmp_path, code)


def test_the_fast_launch_heeds_a_handler_that_was_set_after_the_first(native, tmp_path):
    code = """
    @triton.jit
    def wait_for(state, value):
        tl.atomic_xchg(state, 1)
        while tl.load(state + 1, volatile=True) != value:
            pass

    def leave(*arguments):
        raise TimeoutError

    wait_for[(1,)](state, 0)
    default = signal.default_int_handler, KeyboardInterrupt
    for handler, error in (leave, TimeoutError), default, default:
        wait_for[(1,)](state, 0)
        signal.signal(signal.SIGINT, handler)
        ends_with(error, lambda: wait_for[(1,)](state, 16))
    """
    run(tmp_path, code)


def test_a_handler_that_returns_lets_the_launch_go_on_and_may_launch(native, tmp_path):
    code = """
    def handler(*arguments):
        c_kernel("fill_arena", "u64", arena_bytes=1 << 20)[(4,)](1 << 20)
        state.data[1] += 1

    signal.signal(signal.SIGINT, handler)
    press_once_begun()
    c_kernel("keep_mark", "*i32")[(1,)](state)
    print(state.data)
    """
    assert run(tmp_path, code) == "[ 1  1 77]\n"


def test_an_ignored_signal_and_another_threads_launch_are_left_alone(native, tmp_path):
    code = """
    keep_mark = c_kernel("keep_mark", "*i32")
    launch_add()
    press_once_begun()
    worker = threading.Thread(target=keep_mark[(1,)], args=[state])
    try:
        worker.start()
        time.sleep(100)
    except KeyboardInterrupt:
        launch_add()
        state.data[1] = 1
    worker.join()
    print(state.data)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    press_once_begun(lambda: (os.kill(os.getpid(), signal.SIGINT), state.data.put(1, 1)))
    keep_mark[(1,)](state)
    print(state.data)
    threading.Thread(target=stuck_from[(3,)], args=[state, 0, 0], daemon=True).start()
    """
    assert run(tmp_path, code) == "[ 1  1 77]\n" * 2


def test_a_forked_child_and_a_handler_that_chains_to_ours(native, tmp_path):
    code = """
    import faulthandler
    launch_add()
    faulthandler.register(signal.SIGINT, open(os.devnull, "w"), chain=True)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
    for _ in range(2):
        ends_with(KeyboardInterrupt, lambda: stuck_from[(3,)](state, 0, 0))
    """
    run(tmp_path, code)


def test_a_handler_cannot_launch_into_the_busy_emulator(qemu, tmp_path):
    code = """
    from triton_riscv import LaunchError
    launch_add()
    signal.signal(signal.SIGINT, lambda *arguments: launch_add())
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        stuck_from[(1,)](state, 0, 0)
    except LaunchError as error:
        print(error)
    launch_add()
    """
    assert "handler cannot use the emulator" in run(tmp_path, code)
