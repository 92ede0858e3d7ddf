"""A copy of this file in an environment says why imports fail once the store is gone.

The environment's .pth file imports it only then. It can count on the standard library alone.
"""

import os
import sys
from types import TracebackType

HINT = "Run `nox -s bootstrap` in the checkout, or the `triton-riscv bootstrap` that pip installed."
_has_spoken = False


def cause(gone: list[str]) -> str:
    names = ", ".join(os.path.basename(result).rpartition("-")[0] for result in gone)
    store = os.path.dirname(os.path.dirname(gone[0]))
    return f"the store {store} no longer has {names}, which {sys.prefix} uses"


def explain(results: list[str]) -> None:
    global _has_spoken
    if _has_spoken:  # Python reads an environment's .pth files twice
        return
    _has_spoken = True
    gone = [result for result in results if not os.path.isdir(result)]
    usual = sys.excepthook

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, ModuleNotFoundError):
            print(f"error: {error}, and the store is incomplete\nnext: {HINT}", file=sys.stderr)
        else:
            usual(kind, error, trace)

    sys.excepthook = report
    print(f"warning: {cause(gone)}. {HINT}", file=sys.stderr)
