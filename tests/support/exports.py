"""Exports that need no compiler for kernels, small tokenisers, and running an export's programs."""

import subprocess

import numpy as np
import torch
from torch.utils._pytree import tree_leaves

from triton_riscv import RiscvToolchain

PROSE = """It's a truth that we'll never know: they're 12345 leagues (or 3.14%) away, I'D say.
Grüße aus Köln, naïve café. Привет, мир! 你好，世界。こんにちは 안녕하세요 مرحبا १२३ ½
def f(x):\n\tif x >= 10:\n        return {"a": [x, 0x1F]}  # fine\r\n\n\n🙂 👩‍👩‍👧 🇩🇪"""  # noqa: RUF001
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content | trim }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def small_tokenizer(pre_tokenizer=None, normalizer=None, *, every_byte=True, **options):
    """Byte-level BPE with a few hundred tokens."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    made = Tokenizer(models.BPE(**options))
    made.pre_tokenizer = pre_tokenizer or pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.normalizer, made.decoder = normalizer, decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=420,
        special_tokens=["<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if every_byte else [],
        show_progress=False,
    )
    made.train_from_iterator([PROSE, "aaaa aaaaaaa     abab"], trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=made, eos_token="<|end|>", chat_template=TEMPLATE
    )


def generate_with_fixed_logits(folder, tokenizer, logits, end_tokens=(), *, host=True):
    """`generate` around a model that has no kernel."""
    import sympy

    from triton_riscv.export.folder import write_folder
    from triton_riscv.export.machine import Machine
    from triton_riscv.export.plan.planner import make_plan
    from triton_riscv.export.tasks.generation.description import Network, generation_task
    from triton_riscv.model_ir.ir import Buffer, DType, EntryPoint, Function, Range, View

    n, count = sympy.Symbol("n", integer=True), len(logits)
    inputs = tuple(View(Buffer("input", DType("int64", 8), n), (n,), (1,)) for _ in range(2))
    data = logits.repeat(8).view(torch.uint8).numpy()
    rows = Buffer("constant", DType("float32", 4), 8 * count, data)
    last, each = (
        Function(inputs, (output,), (), {n: Range(1, 8)})
        for output in (View(rows, (count,), (1,)), View(rows, (n, count), (count, 1)))
    )
    functions = {"prefill": last, "decode": last, "step": each}
    plan = make_plan([EntryPoint(k, ("ids", "positions"), v) for k, v in functions.items()])
    sizes = {"vocabulary": count, "network": Network(context=4096, batch=8, step=8)}
    task = generation_task("fixed", tokenizer, end_tokens, print, **sizes)
    write_folder(plan, folder, "model", Machine(None, None, host=host), task, print)
    return folder / "generate"


def command_for(program):
    """Under QEMU if it is RISC-V code."""
    with open(program, "rb") as file:
        is_riscv = file.read(20)[18] == 243
    return [*(RiscvToolchain.from_env().emulator() if is_riscv else []), program]


def run(program, *words, status=0, stdin=b""):
    """Returns what it printed, or its error."""
    words = [word if isinstance(word, bytes) else str(word) for word in words]
    done = subprocess.run([*command_for(program), *words], capture_output=True, input=stdin)
    assert done.returncode == status, done.stderr.decode(errors="replace")
    return done.stderr.decode(errors="replace") if status else done.stdout.decode()


class Calling(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x, y):
        return self.function(x, y)


def run_on(folder, *inputs, status=0):
    files = [folder / f"input{index}.npy" for index in range(len(inputs))]
    for file, tensor in zip(files, inputs, strict=True):
        np.save(file, tensor.numpy())
    return run(folder / "run", *files, "--save", folder, status=status)


@torch.no_grad()
def runs_like(folder, module, *inputs):
    run_on(folder, *filter(torch.is_tensor, inputs))
    for index, expected in enumerate(tree_leaves(module(*inputs))):
        found = torch.from_numpy(np.load(folder / f"output{index}.npy"))
        torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)


def ids_in(text):
    return [int(word) for word in text.split(",") if word.strip()]


def listed(ids):
    return ",".join(str(int(each)) for each in ids)
