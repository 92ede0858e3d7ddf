import logging

import pytest
import torch


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    # pytest gives a handler to each logger that does not propagate, and with a handler on this one
    # torch prints every graph at every stage.
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "propagate", True)
