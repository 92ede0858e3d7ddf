"""What an exported graph calls beside allocations, views and kernels. The graph is only read.

The first three have further arguments in their node's `meta["fixed"]`.
"""

from typing import Any


def read_number(source: Any) -> None:
    """From here on, a symbol has the value of the tensor's one element."""


def require() -> None:
    """A relation between such symbols must hold."""


def launch(grid: Any, arguments: Any) -> None:
    """Of a kernel that the module itself has."""


def branch(graphs: Any, operands: Any, results: Any) -> Any:
    """The first operand chooses the first graph or the second, which takes the others."""
    return results


def loop(graphs: Any, operands: Any, results: Any) -> Any:
    """While the first graph holds, the second renews the results, which start as the operands."""
    return results
