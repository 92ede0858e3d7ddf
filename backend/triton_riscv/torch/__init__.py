"""PyTorch models as kernels: the `torch.compile` backend, and the lowering behind an export.

Each of these imports only those below it.

| Module | Job |
|---|---|
| `backend`, `progress` | `torch.compile` |
| `tracing` | From a user's module to `torch.export`'s graphs, with its state and small sizes |
| `importer` | From those graphs, through Inductor, to the model IR |
| `passes` | Our changes to an ATen graph, before Inductor compiles it |
| `inductor` | All use of Inductor's and Dynamo's private interfaces |
| `decompositions` | Operators in terms of simpler ones |
| `operators` | Our kernels as torch's operators |
| `mapped`, `module_paths` | Tensors in files; which module made a node |
| `untried` | Starts the self-test for a torch that we have not tested |
"""
