import logging

import pytest
import torch


@pytest.fixture(autouse=True)
def fresh(monkeypatch):
    torch.manual_seed(0)
    torch.compiler.reset()
    # pytest gives a handler to each logger that does not propagate, and with a handler on this one
    # torch prints every graph at every stage.
    trace_log = logging.getLogger("torch.__trace")
    monkeypatch.setattr(trace_log, "propagate", True)
    monkeypatch.setattr(trace_log, "handlers", [])
