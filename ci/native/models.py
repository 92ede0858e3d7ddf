"""Compiles a small Llama with torch.compile and exports it, all on the machine that runs this."""

import platform
import subprocess
import tempfile
from pathlib import Path

import torch
import transformers

from triton_riscv.commands import export

PROMPT, NEW_TOKENS = [5, 17, 3, 42], 4


def main() -> None:
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "vocab_size": 128}
    layers = {"num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2}
    model = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(**sizes, **layers, initializer_range=0.3, eos_token_id=None)
    ).eval()
    ids = torch.tensor([PROMPT])
    compiled = torch.compile(model, backend="triton_riscv", options={"strict": True})
    with torch.no_grad():
        actual, expected = (each(ids, use_cache=False).logits for each in (compiled, model))
        greedy = model.generate(ids, max_new_tokens=NEW_TOKENS, do_sample=False)[0].tolist()
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
    print(f"torch.compile agrees with eager torch {torch.__version__} on {platform.machine()}")

    with tempfile.TemporaryDirectory() as scratch:
        saved, folder = Path(scratch, "saved"), Path(scratch, "exported")
        model.save_pretrained(saved)
        if export.main([str(saved), "-o", str(folder), "--weights", "f32"]):
            raise SystemExit("the export failed")
        arguments = ["--ids", ",".join(map(str, PROMPT)), "--tokens", str(NEW_TOKENS)]
        printed = subprocess.check_output([folder / "generate", *arguments], text=True)
    if list(map(int, printed.split(","))) != greedy[len(PROMPT) :]:
        raise SystemExit(f"the export went on with {printed}, and eager torch with {greedy}")
    print(f"The export gives the tokens of transformers {transformers.__version__}")


if __name__ == "__main__":
    main()
