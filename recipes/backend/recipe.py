"""This distribution itself: editable from a checkout, or a copy of the installed wheel."""

import json
from pathlib import Path

from triton_riscv_bootstrap import files, project
from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

_PACKAGES = ("triton_riscv", "triton_riscv_bootstrap")


class Source(Recipe):
    def inputs(self) -> dict[str, str]:
        distribution = project.distribution()
        self.version = distribution.version
        found = {"version": self.version, "metadata": files.digest_of(vars(distribution))}
        if project.IS_CHECKOUT:
            return found | {"checkout path": str(project.ROOT)}
        installed = (files.walk(project.PACKAGE.parent / name, f"{name}/") for name in _PACKAGES)
        digests = {
            name: files.file_digest(entry.path) for each in installed for name, entry in each
        }
        return found | {"installed package": files.digest_of(digests)}

    def build(self, steps: Steps) -> None:
        distribution, site = project.distribution(), self.prefix / SITE
        info = site / f"triton_riscv-{distribution.version}.dist-info"
        metadata = [
            "Metadata-Version: 2.1",
            "Name: triton-riscv",
            f"Version: {distribution.version}",
        ]
        metadata += [f"Requires-Dist: {requirement}" for requirement in distribution.requirements]
        steps.write(info / "METADATA", "\n".join(metadata) + "\n")
        groups = [
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in distribution.entry_points.items()
        ]
        steps.write(info / "entry_points.txt", "\n".join(groups))
        if project.IS_CHECKOUT:
            origin = {"url": project.ROOT.as_uri(), "dir_info": {"editable": True}}
            steps.write(info / "direct_url.json", json.dumps(origin))
        else:
            for name in _PACKAGES:
                steps.copy(project.PACKAGE.parent / name, site / name)

    def python_paths(self) -> list[Path]:
        editable = [project.ROOT / "backend", project.ROOT / "bootstrap"]
        return [*(editable if project.IS_CHECKOUT else []), self.prefix / SITE]

    def check_environment(self, steps: Steps, environment: Path) -> None:
        tools = json.loads((environment / project.TOOLS).read_bytes())
        is_riscv = self.workspace.host.arch == "riscv64"
        needed = {"native": "compile", "runtime": "runtime"} | (
            {} if is_riscv else {"qemu": "qemu"}
        )
        absent = [name for name, tool in needed.items() if tool not in tools]
        absent += [name for name in self.workspace.choices.dropped if name == "triton"]
        if absent:
            steps.reporter.notice(f"no kernel was tried, as {' and '.join(absent)} is left out")
            return
        env = {
            "TRITON_RISCV_TARGET": "native" if is_riscv else "qemu",
            "TRITON_DEFAULT_BACKEND": "cpu",
            "TRITON_HOME": str(steps.store.caches / "triton"),
            "TRITON_CACHE_DIR": str(steps.scratch),
        }
        script = Path(__file__).with_name("vector_add.py")
        output = steps.run(environment / "bin/python", "-P", script, env=env)
        steps.reporter.say(output.strip().splitlines()[-1], "green")
