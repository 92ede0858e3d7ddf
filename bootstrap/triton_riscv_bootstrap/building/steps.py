"""What a recipe can do. In a dry run, each step prints itself instead."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from triton_riscv_bootstrap import files, process
from triton_riscv_bootstrap.building.component import SITE, PlannedComponent
from triton_riscv_bootstrap.model.lockfile import LockedFile
from triton_riscv_bootstrap.process import Argument

STAMP = ".triton-riscv-build.json"


class Steps:
    def __init__(self, recipe: PlannedComponent, *, dry_run: bool = False) -> None:
        self.recipe = recipe
        self.dry_run = dry_run
        self.store = recipe.workspace.store
        self.reporter = recipe.workspace.reporter
        self.scratch = self.store.scratch / recipe.name  # empty at first, removed afterwards
        self.aliases: dict[Path, Path] = {}  # copies, and the originals to name in messages

    def announce(self, line: str) -> bool:
        """Prints or logs a step, and tells whether to carry it out."""
        if self.dry_run:
            self.reporter.say(f"  {line}")
        else:
            self.reporter.check_cancelled()
            self.reporter.log(line, self.recipe.name)
        return not self.dry_run

    def run(
        self, *argv: Argument, cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> str:
        """Runs a program, showing Ninja's progress. Returns its output, or "" in a dry run."""
        if not self.announce(f"$ {process.render(argv, cwd, env)}"):
            return ""
        with self.reporter.progress(f"{self.recipe.name}: {Path(argv[0]).name}") as advance:

            def on_line(line: str) -> str:
                for copy, original in self.aliases.items():
                    line = line.replace(f"{copy}/", f"{original}/")
                self.reporter.log(line, self.recipe.name)
                if counts := re.match(r" *\[(\d+)/(\d+)\]", line):
                    advance(int(counts[1]), int(counts[2]))
                return line

            return process.run(argv, cwd=cwd, env=env, on_line=on_line)

    def expect(self, text: str, *argv: Argument, env: Mapping[str, str] | None = None) -> None:
        """Runs a program that must print `text`."""
        output = self.run(*argv, env=env)
        if not self.dry_run and text not in output:
            raise self.recipe.failed_check(
                f"`{process.render(argv)}` should print {text!r}, but printed {output[:400]!r}"
            )

    def python_environment(self) -> dict[str, str]:
        """Lets the host's Python import this component and those that it needs."""
        paths = [path for recipe in self.recipe.closure() for path in recipe.python_paths()]
        preloads = [path for recipe in self.recipe.closure() for path in recipe.preloads()]
        lists = {"PYTHONPATH": paths, **({"LD_PRELOAD": preloads} if preloads else {})}
        return {name: os.pathsep.join(map(str, items)) for name, items in lists.items()}

    def python(self, *argv: Argument, env: Mapping[str, str] | None = None) -> str:
        interpreter = self.recipe.workspace.host.interpreter
        return self.run(interpreter, "-P", *argv, env=self.python_environment() | dict(env or {}))

    def write(self, path: Path, text: str) -> Path:
        if self.announce(f"write {path}"):
            files.write_atomically(path, text)
        return path

    def link(self, path: Path, target: Path) -> None:
        """A relative link, if its target is in the store."""
        inside = target.is_relative_to(self.store.root)
        if self.announce(f"link {path} -> {target}"):
            files.link_atomically(path, os.path.relpath(target, path.parent) if inside else target)

    def copy(self, source: Path, destination: Path) -> None:
        if not self.announce(f"copy {source} to {destination}"):
            return
        destination.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(source, destination, symlinks=True, ignore=caches, dirs_exist_ok=True)
        else:
            shutil.copy(source, destination)

    def remove(self, path: Path) -> None:
        assert path.is_relative_to(self.store.root), "only the store is ours to remove from"
        if self.announce(f"remove {path}"):
            files.remove(path)

    def downloaded(self, file: LockedFile) -> Path:
        return self.store.download(file.sha256, file.filename)

    def unpack(
        self, file: LockedFile | Path, folder: Path, *, strip: int = 0, only: Sequence[str] = ()
    ) -> None:
        from triton_riscv_bootstrap.fetch import archives

        path = file if isinstance(file, Path) else self.downloaded(file)
        if self.announce(f"unpack {path.name} into {folder}"):
            limit, check = self.recipe.pin.max_unpacked, self.reporter.check_cancelled
            with self.reporter.progress(f"{self.recipe.name}: unpacking {path.name}"):
                archives.unpack(path, folder, limit, strip=strip, only=only, check_cancelled=check)

    def install_wheels(self, built: Sequence[Path] = ()) -> None:
        """Installs the given wheels, or else the pin's, into the result's site-packages."""
        pinned = [self.downloaded(file) for file in self.recipe.files if file.registry == "pypi"]
        for path in built or pinned:
            wheel = path if path.suffix == ".whl" else self._build_wheel(path)
            self.unpack(wheel, self.recipe.prefix / SITE)
        if not self.dry_run:
            spread_data(self.recipe.prefix)

    def _build_wheel(self, sdist: Path) -> Path:
        """For a package with no wheel on this host, such as PyYAML on riscv64."""
        from triton_riscv_bootstrap.fetch import addresses

        workspace = self.recipe.workspace
        folder = self.scratch / sdist.name
        env = {name: value for name, value in os.environ.items() if name.startswith("PIP_")}
        env["PIP_NO_CACHE_DIR"] = "1"
        if mirrors := addresses.mirrors("pypi"):
            env["PIP_INDEX_URL"] = mirrors[0]
        if workspace.bundle:
            env["PIP_FIND_LINKS"] = workspace.bundle.copy_installers(folder / "needs").as_uri()
        if workspace.offline:
            env["PIP_NO_INDEX"] = "1"
        pip = [sys.executable, "-m", "pip", "--python", str(workspace.host.interpreter)]
        self.run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, sdist, env=env)
        return folder / "*.whl" if self.dry_run else next(folder.glob("*.whl"))

    def install_conda(self) -> None:
        from triton_riscv_bootstrap.fetch import conda, conda_archives

        recipe = self.recipe
        packages = [self.downloaded(file) for file in recipe.files if file.registry == "conda"]
        if self.announce(f"install {len(packages)} conda packages into {recipe.prefix}"):
            with self.reporter.progress(f"{recipe.name}: linking conda packages"):
                limit, check = recipe.pin.max_unpacked, self.reporter.check_cancelled
                conda_archives.check(packages, limit, check)
                conda.install(packages, recipe.prefix, recipe.result, self.scratch)

    def build_folder(self, source: Path, variant: str = "") -> Path:
        """A folder that outlives this run, so that a build resumes and a rebuild is incremental.

        One that was made for other circumstances, which build systems bake in, is replaced.
        """
        recipe = self.recipe
        folder = self.store.builds / "-".join(filter(None, [recipe.name, variant]))
        if self.dry_run:
            return folder
        host = recipe.workspace.host
        wanted = {
            "path": str(folder),
            "Python": f"{host.python} {host.interpreter}" if recipe.uses_python else "",
            "source tree": str(source),
            "host": host.arch,
            **{name: need.key for name, need in recipe.needs.items()},
        }
        found = files.read_json(folder / STAMP)
        if found != wanted:
            if found and (changed := [name for name in wanted if found.get(name) != wanted[name]]):
                reason = f"made under another {changed[0]}"
                self.reporter.say(f"{recipe.name}: replacing the build folder, {reason}")
            files.remove(folder)
            files.write_json(folder / STAMP, wanted)
        return folder


def spread_data(prefix: Path) -> None:
    """Moves what unpacked wheels keep in NAME.data to where an installer would put it."""
    site = prefix / SITE
    places = {"purelib": site, "platlib": site, "scripts": prefix / "bin", "data": prefix}
    for data in site.glob("*.data"):
        for part in data.iterdir():
            shutil.copytree(part, places.get(part.name, prefix / part.name), dirs_exist_ok=True)
        shutil.rmtree(data)
    for script in prefix.glob("bin/*"):
        if not script.is_symlink():
            script.chmod(0o755)
