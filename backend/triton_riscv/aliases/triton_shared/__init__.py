"""The names under which RuyiAI's triton-riscv offers its backend, as aliases of ours."""
