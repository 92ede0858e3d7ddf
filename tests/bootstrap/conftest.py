import shutil

import pytest

from support import repositories
from support.build_programs import link_build_programs
from support.loopback import Server
from support.toy import Toy
from triton_riscv_bootstrap.project import ROOT


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture(scope="session")
def build_programs(tmp_path_factory):
    return link_build_programs(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def toy(tmp_path, server, build_programs):
    return Toy(tmp_path, server, build_programs)


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A repository with the checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    names = repositories.git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in filter(lambda name: (ROOT / name).is_file(), names.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    repositories.commit(folder)
    return folder
