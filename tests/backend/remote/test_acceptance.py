"""The kernel tests and the benchmark, unchanged, with a board as the target."""

import getpass
import json
import os
import re
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.add import launch_add
from support.board import StandIn
from support.programs import need
from triton_riscv import SettingError

KERNELS = Path(__file__).parents[2] / "kernels"


def passes(*arguments):
    command = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider", *arguments]
    variables = os.environ | {"CI": ""}  # or it would take the programs declared here off its PATH
    done = subprocess.run(command, cwd=KERNELS, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr


@pytest.fixture
def sshd(use_ssh, tmp_path):
    """A real server on loopback, whose one key leads to a stand-in. Gives a way to aim at it."""
    board, server, keygen = StandIn(tmp_path), need("sshd"), need("ssh-keygen")
    need("ssh")
    for key in "host", "user", "stranger":
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "server").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nAuthenticationMethods publickey\nUsePAM no\n"
        f'DisableForwarding yes\nForceCommand {board.shell} "$SSH_ORIGINAL_COMMAND"\n'
    )
    (tmp_path / "client").write_text(
        f"Host friend\n  IdentityFile {tmp_path}/user\n"
        f"Host stranger\n  IdentityFile {tmp_path}/stranger\n"
        f"Host *\n  HostName 127.0.0.1\n  UserKnownHostsFile {tmp_path}/known\n"
        "  BatchMode yes\n  IdentitiesOnly yes\n  IdentityAgent none\n"
    )
    command = [server, "-D", "-e", "-f", str(tmp_path / "server")]
    if os.geteuid() == 0:  # it then wants a folder that only its service makes
        prepare = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--mount", "sh", "-c", prepare, "sh", *command]
    log = tmp_path / "log"
    with log.open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            while "listening" not in log.read_text():
                assert process.poll() is None, log.read_text()
                time.sleep(0.02)
            ssh = shlex.join(["ssh", "-F", str(tmp_path / "client")])
            yield lambda host: use_ssh(ssh, f"ssh://{getpass.getuser()}@{host}:{port}")
        finally:
            process.terminate()


def test_some_through_a_real_sshd(sshd):
    sshd("stranger")
    with pytest.raises(SettingError, match=r"(?s)cannot log in to \S+@stranger.*Permission denied"):
        launch_add()
    sshd("friend")
    chosen = "pointers_to or not_arguments or guard_page or host_descriptor or do_bench or restores"
    passes("test_memory.py", "test_runtime.py", "-k", chosen)


def test_the_benchmark_times_a_case_on_the_board(board, tmp_path):
    command = [sys.executable, "-m", "bench", "yardstick", "add:5000:1024", "--output", tmp_path]
    done = subprocess.run(command, cwd=KERNELS.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"wall time on one thread, over C \(intrinsics\)", done.stdout)
    assert re.search(r"add:5000:1024( +[\d,.]+){3}\n", done.stdout)
    assert json.loads((tmp_path / "results.json").read_bytes())["board"] == "board"


@pytest.mark.slow
def test_all_on_the_stand_in(board):
    passes(".")
