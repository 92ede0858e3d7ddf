"""Debian's build of Python packages, for a system that has only their Python and NumPy.

Options: `imports`; `with-libraries`, the packages whose extension modules need libraries; and
`links`, those of the packages' links that they open. A bundle would hold a copy for each link.
"""

import json
import re
from pathlib import Path

from triton_riscv_bootstrap.building import base_recipes
from triton_riscv_bootstrap.building.component import SITE
from triton_riscv_bootstrap.building.steps import Steps

_THE_SYSTEMS_OWN = re.compile(r"libc6|libc-.*|libpython.*|python3(\..*|-minimal|-numpy.*)?")


def _loader() -> str:
    return Path(__file__).with_name("load_libraries.py").read_text("utf-8")


class Portable(base_recipes.Wheels):
    def inputs(self) -> dict[str, str]:
        return {"loader": _loader()}

    def build(self, steps: Steps) -> None:
        for file in self.files:
            if not _THE_SYSTEMS_OWN.fullmatch(file.name):
                steps.unpack(file, steps.scratch, only=["usr/*"])
        if steps.announce(f"move the packages, libraries and licences into {self.prefix}"):
            self._take_packages(steps, steps.scratch / "usr/lib/python3/dist-packages")
            self._take_libraries(steps, steps.scratch / "usr/lib")
            for notice in steps.scratch.glob("usr/share/doc/*/copyright"):
                steps.copy(notice, self.prefix / "licenses" / notice.parent.name)

    def _take_packages(self, steps: Steps, unpacked: Path) -> None:
        for link in list(filter(Path.is_symlink, unpacked.rglob("*"))):
            target = link.resolve()
            link.unlink()
            if str(link.relative_to(unpacked)) in self.list_option("links"):
                steps.copy(target, link)
        for package in self.list_option("with-libraries"):
            steps.write(unpacked / package / "_load_libraries.py", _loader())
            start = unpacked / package / "__init__.py"
            start.write_bytes(b"from . import _load_libraries\n" + start.read_bytes())
        self.prefix.mkdir(parents=True, exist_ok=True)
        unpacked.rename(self.prefix / SITE)

    def _take_libraries(self, steps: Steps, unpacked: Path) -> None:
        """Each file once, with a table of the names that its links gave it."""
        found = {path.name: path.resolve() for path in sorted(unpacked.rglob("lib*.so.*"))}
        files = {name: file.name for name, file in found.items() if file.is_file()}
        steps.write(self.prefix / "lib/names.json", json.dumps(files, indent=1))
        for file in filter(Path.is_file, set(found.values())):
            file.rename(self.prefix / "lib" / file.name)
