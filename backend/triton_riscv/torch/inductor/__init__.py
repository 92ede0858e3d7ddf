"""Our use of Inductor and Dynamo, whose interfaces are private.

| Module | Job |
|---|---|
| `version` | The tested releases of torch, and their differences |
| `configuration` | Inductor's settings, block sizes and decompositions |
| `compilation` | Runs Inductor on a graph, for `torch.compile` |
| `export`, `converter`, `markers` | The same for an export, whose result is a graph of calls |
| `graphs`, `shapes`, `host_operations` | Questions about graphs, their sizes and their code |
| `workarounds`, `writes` | Corrections of torch's faults |
"""

from . import version as version  # first, as it tries an unknown torch before we rely on that
