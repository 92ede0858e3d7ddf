import shlex

import pytest

from support.loopback import Server
from support.toy import Toy
from triton_riscv.tools import installed_tools


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture(scope="session")
def build_programs(tmp_path_factory):
    """A folder with the bootstrapped cc, CMake and Ninja, so that the system need have none."""
    folder, tools = tmp_path_factory.mktemp("programs"), installed_tools()
    for name in ("cc", "c++"):
        command = shlex.join([*tools.entries["host_cc"], "-Qunused-arguments"])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    for name in ("cmake", "ninja", "ccache"):
        if (program := tools.path("llvm_bin") / name).exists():
            (folder / name).symlink_to(program)
    return folder


@pytest.fixture
def toy(tmp_path, server, build_programs):
    return Toy(tmp_path, server, build_programs)
