"""Logging in to a board, losing it, and running executables there."""

import os
import select
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest

from support.add import launch_add, new_add_kernel
from support.board import StandIn, write_script
from support.c_kernels import c_kernel
from support.children import run_script, script_command
from triton_riscv import LaunchError, SettingError, compile_kernel_to_elf, from_numpy
from triton_riscv.commands import run
from triton_riscv.remote.boards import board as remote_board
from triton_riscv.remote.boards import board_process
from triton_riscv.remote.replies import Kind
from triton_riscv.settings import current_settings


def disconnect():
    remote_board._board.stop()


def visit(count=5):
    visits = np.zeros(count, np.int32)
    c_kernel("visit", "*i32")[(count,)](from_numpy(visits))
    assert (visits == 1).all()


def guest_of(board):
    """The emulator that the board's shell has started."""
    shell = (board.folder / "shell").read_text().strip()
    while True:
        with open(f"/proc/{shell}/task/{shell}/children") as children:
            if not (found := children.read().split()):
                return int(shell)
        shell = found[0]


@pytest.mark.parametrize(
    ("url", "arguments"),
    [
        ("ssh://Board", "-T -- Board"),
        (" SSH://me@lab.example@k1.lan:2222/\r", "-T -p 2222 -- me@lab.example@k1.lan"),
        ("ssh://[::1]:22", "-T -p 22 -- ::1"),
    ],
)
def test_ssh_gets_options_the_destination_and_one_command(use_ssh, tmp_path, url, arguments):
    ssh = write_script(tmp_path / "my ssh", 'printf "%s\\n" "$@" > "$0.log"')
    use_ssh(f"{shlex.quote(str(ssh))} -F config", url)
    with pytest.raises(SettingError, match="cannot log in"):
        visit()
    *before, command = (tmp_path / "my ssh.log").read_text().splitlines()
    assert (" ".join(before), command[:7]) == (f"-F config {arguments}", "sh -c '")


@pytest.mark.parametrize(
    "rest", ["", "-oX=y", "-l@board", "me@-v", "a b", "a;b", "$(a)", "a:0", "a:65536", "a:b", "a/b"]
)
def test_what_is_no_host_name_is_refused(monkeypatch, rest):
    monkeypatch.setenv("TRITON_RISCV_TARGET", f"ssh://{rest}")
    with pytest.raises(SettingError, match=r"must be native, qemu or ssh://\[USER@\]HOST"):
        current_settings()


def test_a_missing_ssh_and_a_refused_login_are_explained(use_ssh, tmp_path):
    use_ssh(tmp_path / "absent")
    with pytest.raises(SettingError, match=r"TRITON_RISCV_SSH is .*absent', which is not an exec"):
        visit()
    use_ssh(write_script(tmp_path / "ssh", "echo 'Permission denied (publickey).' >&2; exit 255"))
    with pytest.raises(SettingError, match=r"cannot log in to board.*255\nPermission denied"):
        visit()


def test_a_machine_that_is_not_riscv_gets_no_files(use_ssh, tmp_path):
    pc = StandIn(tmp_path, machine="aarch64")
    use_ssh(pc.ssh)
    with pytest.raises(SettingError, match=r"board is not a 64-bit RISC-V machine.*'aarch64'"):
        launch_add()
    assert not list(pc.home.iterdir())


def test_one_login_serves_all_launches_and_files_are_copied_once(use_ssh, tmp_path):
    board = StandIn(tmp_path / "it's a board")
    use_ssh(board.ssh)
    launch_add(), visit(), launch_add()
    assert len(board.logins()) == 1

    def inodes():
        return {file.name: file.stat().st_ino for file in board.home.glob(".cache/*/*/*")}

    before = inodes()
    disconnect()
    os.truncate(*board.home.glob(".cache/*/*/libm.so.6"), 100)
    visit()
    assert {name for name, _ in inodes().items() ^ before.items()} == {"libm.so.6"}


def test_a_home_that_cannot_be_written_does_not_matter(use_ssh, tmp_path):
    board = StandIn(tmp_path)
    (board.home / ".cache").touch()
    use_ssh(board.ssh)
    visit()


def test_a_connection_lost_amid_the_results_leaves_the_tensors_whole(board, monkeypatch):
    visits, receive = np.zeros(1 << 20, np.int32), board_process.BoardProcess.receive

    def cut_after_the_first_change(self):
        if (reply := receive(self)).kind == Kind.CHANGED and not killed:
            killed.append(os.kill(guest_of(board), signal.SIGKILL))
        return reply

    killed = []
    monkeypatch.setattr(board_process.BoardProcess, "receive", cut_after_the_first_change)
    with pytest.raises(LaunchError, match="lost the connection to board during kernel visit"):
        c_kernel("visit", "*i32")[(1 << 20,)](from_numpy(visits))
    assert killed and not visits.any()
    visit(1 << 20)


def test_a_connection_lost_between_launches_is_made_again(board):
    visit()
    os.kill(guest_of(board), signal.SIGKILL)
    remote_board._board.guest.wait()
    visit()


def test_a_silent_board_is_given_up_but_a_busy_one_is_not(board, monkeypatch):
    visit()
    monkeypatch.setattr(board_process, "SILENT_SECONDS", 2.5)
    remote_board._board.guest.limit_silence(2.5)
    c_kernel("nap", "i32")[(1,)](3)
    os.kill(guest := guest_of(board), signal.SIGSTOP)
    try:
        with pytest.raises(LaunchError, match=r"lost the connection.*silent for 2\.5 seconds"):
            visit()
    finally:
        os.kill(guest, signal.SIGKILL)
    monkeypatch.setattr(board_process, "SILENT_SECONDS", 60)
    visit()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_endless_kernel_ends_with_python(board, tmp_path, ending):
    code = """
    import numpy as np
    from support.c_kernels import c_kernel
    from triton_riscv import from_numpy

    flag = from_numpy(np.zeros(1, np.int32))
    try:
        c_kernel("forever", "*i32")[(1,)](flag)
    except KeyboardInterrupt:
        c_kernel("visit", "*i32")[(1,)](flag)
        print("visits", flag.data[0])
    """
    with subprocess.Popen(script_command(tmp_path, code), stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"spinning\n"
        guest = os.pidfd_open(guest_of(board))
        child.send_signal(ending)
        assert child.stdout.read() == (b"visits 1\n" if ending == signal.SIGINT else b"")
    assert select.select([guest], [], [], 30)[0]
    os.close(guest)


def test_threads_take_turns_and_a_forked_child_logs_in_itself(board, tmp_path):
    code = """
    import os
    from concurrent.futures import ThreadPoolExecutor
    from support.add import launch_add, new_add_kernel

    kernel = new_add_kernel()
    launch_add(kernel)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(launch_add, [kernel] * 12))
    """
    visit()
    before = len(board.logins())
    assert run_script(tmp_path, code).stderr == ""
    assert len(board.logins()) == before + 2


def test_run_takes_an_executable_to_the_board(board, tmp_path, monkeypatch, capfd):
    elf, x = tmp_path / "add it.elf", [1.0, 2.0]
    arguments = {"a": x, "b": x, "out": [0.0] * 2, "n": 2}
    compile_kernel_to_elf(new_add_kernel(), arguments, (1,), elf, constexprs={"BLOCK": 2})
    monkeypatch.setenv("TRITON_RISCV_THREADS", "3")
    assert run.main([str(elf), "--repeat", "2", "--save", "it's $(here)"]) == 0
    shown = capfd.readouterr().out
    assert shown.startswith("time of add (repeat 2, threads 3)") and shown.endswith("PASS\n")
    assert np.load(board.home / "it's $(here)/out.npy").tolist() == [2, 4]
    assert run.main([str(elf), "--repeat", "never"]) == 2
    assert "--repeat is 'never'" in capfd.readouterr().err
    assert run.main([sys.executable]) == 1
    assert "not a 64-bit RISC-V ELF file" in capfd.readouterr().err
