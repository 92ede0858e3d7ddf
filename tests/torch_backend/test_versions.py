"""Releases of torch other than the tested ones: each process takes its torch for a nightly."""

import pytest

from support.children import run_script

COMPILE = """
import torch

try:
    print(torch.compile(torch.neg, backend="triton_riscv")(torch.ones(1)).item())
except ValueError as error:
    print(error)
"""
RENUMBER = """
import torch, torch._dynamo, torch._inductor.lowering
torch.__version__ = "{}.{}.0.dev20990101".format(*torch.__version__.split(".")[:2])
"""


def compile_with_a_torch_that(change, folder):
    (folder / "site").mkdir(exist_ok=True)
    (folder / "site/sitecustomize.py").write_text(RENUMBER + change)
    variables = {"PYTHONPATH": str(folder / "site"), "TRITON_CACHE_DIR": str(folder / "cache")}
    return run_script(
        folder, COMPILE, TORCHINDUCTOR_CACHE_DIR=str(folder / "inductor"), **variables
    )


def test_one_that_lacks_a_private_name_is_refused_with_the_cause(tmp_path):
    change = "del torch._inductor.lowering._pool_offsets_to_indices"
    said = compile_with_a_torch_that(change, tmp_path).stdout
    assert ".dev20990101 is not one that was tested (2.13, 2.14" in said
    assert "fails the self-test" in said and "_pool_offsets_to_indices" in said


@pytest.mark.slow
def test_one_that_works_is_tested_once(tmp_path):
    first, second = (compile_with_a_torch_that("", tmp_path) for _ in range(2))
    assert first.stdout == second.stdout == "-1.0\n"
    assert "running a self-test" in first.stderr and "self-test" not in second.stderr


@pytest.mark.slow
def test_one_that_would_export_wrong_values_is_refused_every_time(tmp_path):
    """As 2.14 would have: it lists the branches of a `cond` the other way round."""
    change = (
        "table, cond = torch._inductor.lowering.lowerings, torch.ops.higher_order.cond\n"
        "lower = table[cond]\n"
        "table[cond] = lambda which, yes, no, operands: lower(which, no, yes, operands)\n"
    )
    for _ in range(2):
        assert "an export: AssertionError" in compile_with_a_torch_that(change, tmp_path).stdout
