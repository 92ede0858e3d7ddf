import argparse
import contextlib
from pathlib import Path

from rich.filesize import decimal

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.commands import options
from triton_riscv_bootstrap.engine import garbage, store_users
from triton_riscv_bootstrap.model import manifest
from triton_riscv_bootstrap.report import Reporter
from triton_riscv_bootstrap.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--manifest", type=Path, metavar="FILE", help="as given to bootstrap")
    parser.add_argument(
        "-n", "--dry-run", action="store_true", help="list what would go, and remove nothing"
    )


def run(arguments: argparse.Namespace, store: Store, reporter: Reporter) -> int:
    if not (store.root / "store.json").exists():
        print(f"{store.root} is not a store yet; there is nothing to free")
        return 0
    store.check_format()
    chosen = manifest.load(arguments.manifest.absolute()) if arguments.manifest else None
    is_dry = arguments.dry_run
    with contextlib.nullcontext() if is_dry else store.in_use(reporter, exclusive=True):
        # A copied checkout has no record until its first bootstrap.
        use = store_users.of_environment(options.environment_for(chosen))
        records = list(store_users.records(store))
        for environment in dict.fromkeys(where for _, where, used in records if used):
            print(f"in use by {environment}")
        for _, _, used in records:
            use |= used or use
        freed = 0
        for unused in garbage.find(store, use):
            name = garbage.label(store, unused.path)
            if unused.work:
                print(f"kept {name} ({unused.work}); delete it yourself once that is saved")
                continue
            size = garbage.size(unused.path)
            if not is_dry:
                files.remove(unused.path)
            print(f"{'would remove' if is_dry else 'removed'} {name} ({decimal(size)})")
            freed += size
        for path, _, used in records:
            if not used and not is_dry:
                path.unlink()
    print(f"{'Would free' if is_dry else 'Freed'} {decimal(freed)} in {store.root}")
    return 0
