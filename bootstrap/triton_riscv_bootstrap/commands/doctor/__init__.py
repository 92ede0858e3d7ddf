import argparse
import json
from dataclasses import asdict

from triton_riscv_bootstrap.building.workspace import Workspace
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.commands.doctor import host_checks
from triton_riscv_bootstrap.errors import redact
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_selection(parser)
    parser.add_argument("--json", action="store_true", help="print one list of findings")


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    def open_workspace() -> Workspace:
        workspace = options.open_workspace(arguments, store, reporter)
        options.require_local(workspace)
        return workspace

    findings = host_checks.examine(store, open_workspace)
    problems = sum(finding.verdict == "problem" for finding in findings)
    if arguments.json:
        rows = [{name: redact(text) for name, text in asdict(f).items()} for f in findings]
        print(json.dumps(rows, indent=2))
    else:
        for finding in findings:
            print(redact(f"{finding.verdict:8} {finding.topic}: {finding.text}"))
            if finding.advice:
                print(f"{'':8} next: {finding.advice}")
        print(f"{problems or 'No'} problem{'' if problems == 1 else 's'} found")
    return 1 if problems else 0
