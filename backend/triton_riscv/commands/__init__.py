"""The subcommands of `triton-riscv` that need Triton. Each has `main(argv) -> int`."""
