"""Our use of Inductor and Dynamo, whose interfaces are private.

| Module | Job |
|---|---|
| `version` | Refuses a torch that we have not tested |
| `configuration` | Inductor's settings, block sizes and decompositions |
| `compilation` | Runs Inductor on a graph, for `torch.compile` |
| `export`, `converter`, `markers` | The same for an export, whose result is a graph of calls |
| `graphs`, `shapes`, `host_operations` | Questions about graphs, their sizes and their code |
| `workarounds`, `writes` | Corrections of torch's faults |
"""

from .version import check_version

check_version()  # before any private name is imported
