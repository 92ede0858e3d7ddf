import pytest


@pytest.fixture(autouse=True)
def kernels_ran(launches):
    """A library may fall back to torch, and would then agree with it."""
    yield
    assert launches
