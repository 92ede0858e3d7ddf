import argparse

from triton_riscv_bootstrap.commands import bootstrap, options
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store

add_arguments = bootstrap.add_arguments


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    workspace = options.open_workspace(arguments, store, reporter)
    return bootstrap.bring_up_to_date(workspace, arguments, always_verify=True)
