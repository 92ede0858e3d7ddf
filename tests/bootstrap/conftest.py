import pytest

from support.build_programs import link_build_programs
from support.loopback import Server
from support.toy import Toy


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
