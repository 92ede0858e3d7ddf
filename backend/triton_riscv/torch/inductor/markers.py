"""What an exported graph calls beside allocations, views and kernels. The graph is only read.

The first four have further arguments in their node's `meta["fixed"]`.
"""


def enter_module() -> None:
    """The calls from here on do the work of the module with this path."""


def read_number(source: object) -> None:
    """From here on, a symbol has the value of the tensor's one element."""


def require() -> None:
    """A relation between such symbols must hold."""


def launch(grid: object, arguments: object) -> None:
    """Of a kernel that the module itself has."""


def branch(graphs: object, operands: object, results: object) -> object:
    """The first operand chooses the first graph or the second, which takes the others."""
    return results


def loop(graphs: object, operands: object, results: object) -> object:
    """While the first graph holds, the second renews the results, which start as the operands."""
    return results
