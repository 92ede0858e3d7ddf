from pathlib import Path

import pytest
from triton._C import libtriton


@pytest.fixture(scope="session")
def wheel():
    """Triton's own library, which is the oracle."""
    if not libtriton.__file__.endswith(".so"):
        pytest.skip("this environment has the portable front end, and nothing to compare it with")
    return libtriton


@pytest.fixture(scope="session")
def portable(wheel, tmp_path_factory):
    """The variables with which Python imports the portable front end, as its recipe installs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2])
        from bench.front_ends import install_portable
    folder = tmp_path_factory.mktemp("portable")
    return install_portable(folder) | {"TRITON_CACHE_DIR": str(folder / "cache")}
