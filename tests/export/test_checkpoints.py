"""A language model's weights stay in mapped files while it is exported."""

import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import torch

from support.language_models import GROUPED, tiny
from support.programs import need_component
from triton_riscv.torch.mapped import Spill, is_mapped, release_pages

# ru_maxrss would start at the test's own memory, which the child has before its exec.
MEASURED_EXPORT = """
import re, sys
from triton_riscv.commands import export
assert export.main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
"""


@pytest.fixture(autouse=True)
def transformers():
    need_component("transformers")


def test_a_spilled_tensor_keeps_its_values_and_strides_and_leaves_no_file(tmp_path):
    tensors = [torch.randn(300, 70).bfloat16().T[3:], torch.randint(99, (5, 9999)), torch.ones(3)]
    expected = [(tensor.clone(), tensor.stride()) for tensor in tensors]
    with closing(Spill(tmp_path)) as spill:
        for tensor in tensors:
            spill.move(tensor)
    release_pages()
    assert [*map(is_mapped, tensors)] == [True, True, False] and not any(tmp_path.iterdir())
    for tensor, (values, strides) in zip(tensors, expected, strict=True):
        assert torch.equal(tensor, values) and tensor.stride() == strides


@pytest.mark.parametrize(
    ("kind", "changes", "dtype"),
    [
        ("gemma3_text", {"hidden_size": 72}, torch.bfloat16),  # it scales by the root of that
        ("mixtral", {"num_local_experts": 4}, torch.float16),  # its experts are stacked on loading
        ("llama", {}, torch.float32),
    ],
)
def test_a_mapped_model_computes_as_one_in_float32(kind, changes, dtype, tmp_path):
    from triton_riscv.export.tasks.pretrained.checkpoint import load_model
    from triton_riscv.export.tasks.pretrained.source import Source

    expected = tiny(kind, dtype, **GROUPED | changes)
    saved = expected.to(torch.float32).state_dict()
    Path("tiny/model.safetensors").rename("whole")  # `expected` may have it mapped
    shards = {name: tensor.to(dtype) for name, tensor in saved.items()}
    expected.save_pretrained("tiny", state_dict=shards, max_shard_size="50KB")
    with closing(Spill(tmp_path)) as spill:
        model = load_model(Source("tiny", expected.config), spill)
    large = [parameter for parameter in model.parameters() if parameter.nbytes > 1 << 14]
    assert large and all(map(is_mapped, large))
    assert dtype in {parameter.dtype for parameter in model.parameters()}
    ids = torch.arange(20)[None]
    torch.testing.assert_close(model(ids).logits, expected(ids).logits)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        ("llama", {"intermediate_size": 2816}),
        ("mixtral", {"intermediate_size": 704, "num_local_experts": 4}),
    ],
)
def test_a_further_parameter_takes_less_than_a_byte(kind, changes):
    sizes = {"hidden_size": 1024, "num_attention_heads": 8, "num_key_value_heads": 8} | changes
    sizes |= {"max_position_embeddings": 2048, "initializer_range": 0.02}
    counts, peaks = [], []
    for layers in 2, 14:
        counts.append(
            tiny(kind, torch.bfloat16, **sizes, num_hidden_layers=layers).num_parameters()
        )
        words = [sys.executable, "-c", MEASURED_EXPORT, "tiny", "-o", "out", "--weights", "int4"]
        peaks.append(1024 * int(subprocess.check_output(words)))
        print(f"{kind}: {counts[-1] / 1e6:.0f} million parameters, {peaks[-1] / 1e6:.0f} MB")
    assert peaks[1] - peaks[0] < counts[1] - counts[0]
