"""From a user's module to functions of the model IR, with what `torch.export` alone would lose.

| Module | Job |
|---|---|
| `modules` | Traces each entry point, and lowers them together |
| `state` | Turns all that a call leaves for the next into writes to buffers |
| `attributes`, `aliases`, `equivalence` | Helpers of `state` |
| `small_sizes` | Further traces, for dynamic sizes of 0 and 1 |
| `observer`, `launches` | Watch the module's calls of torch and of its own kernels |
"""
