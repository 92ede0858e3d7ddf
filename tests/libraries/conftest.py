import pytest
import torch
import triton


@pytest.fixture(autouse=True)
def launches():
    """The names of the kernels that the test has launched."""
    names = []

    def record(metadata):
        names.append(metadata.get()["name"])

    torch.manual_seed(0)
    triton.knobs.runtime.launch_enter_hook.add(record)
    yield names
    triton.knobs.runtime.launch_enter_hook.remove(record)
