import argparse
import json
import os
import shlex
from pathlib import Path

from triton_riscv_bootstrap import project
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.errors import BootstrapError
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.model.environment_state import read_state
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="as given to bootstrap")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--shell", choices=("sh", "bash", "zsh", "fish"), default="sh")
    form.add_argument(
        "--fish", dest="shell", action="store_const", const="fish", help="--shell fish"
    )
    form.add_argument("--json", action="store_true", help="print one object of variables")


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    chosen = manifest.load(arguments.manifest.absolute()) if arguments.manifest else None
    variables = _variables(options.environment_for(chosen))
    if arguments.json:
        print(json.dumps(variables, indent=2))
        return 0
    for name, value in variables.items():
        if arguments.shell == "fish":
            words = value.split(os.pathsep) if name == "PATH" else [value]
            print(f"set -gx {name} {' '.join(map(_quote_for_fish, words))};")
        else:
            print(f"export {name}={shlex.quote(value)};")
    return 0


def _variables(environment: Path) -> dict[str, str]:
    state = read_state(environment)
    if state.get("path") != str(environment):
        what = "has moved" if state else "has no toolchain yet"
        raise BootstrapError(f"{environment} {what}", "Run `nox -s bootstrap` first.")
    home = os.environ.get("TRITON_HOME") or os.path.expanduser("~")
    defaults = {
        **({"TRITON_RISCV_DIR": str(project.ROOT)} if project.IS_CHECKOUT else {}),
        "TRITON_VENV": str(environment),
        "TRITON_HOME": home,
        **{
            f"TRITON_{name.upper()}_DIR": os.path.join(home, ".triton", name)
            for name in ("cache", "dump", "override")
        },
        **state["variables"],
    }
    variables = {name: os.environ.get(name) or value for name, value in defaults.items()}
    first = str(environment / "bin")
    rest = [path for path in os.get_exec_path() if path.rstrip("/") != first]
    return variables | {"PATH": os.pathsep.join([first, *rest])}


def _quote_for_fish(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
