"""The `ssh` target. `board` launches kernels, and `executables` runs whole programs."""
