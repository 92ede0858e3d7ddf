"""The `qemu` target. `emulator` launches kernels, and `beats` counts what they cost."""
