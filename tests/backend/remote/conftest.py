import pytest

from support.board import StandIn
from support.programs import need


@pytest.fixture(scope="session")
def usual_board(tmp_path_factory):
    return StandIn(tmp_path_factory.mktemp("board"))


@pytest.fixture
def use_ssh(monkeypatch):
    """Sends launches to a board, through this stand-in for ssh."""
    need("unshare"), need("mount")
    for name in ("MARCH", "THREADS"):
        monkeypatch.delenv(f"TRITON_RISCV_{name}", raising=False)

    def use(ssh, target="ssh://board"):
        monkeypatch.setenv("TRITON_RISCV_TARGET", target)
        monkeypatch.setenv("TRITON_RISCV_SSH", str(ssh))

    return use


@pytest.fixture
def board(use_ssh, usual_board):
    use_ssh(usual_board.ssh)
    return usual_board
