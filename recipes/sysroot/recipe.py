"""The C library and libgcc for riscv64, to link against and to run under QEMU."""

from pathlib import Path
from typing import Any

from triton_riscv_bootstrap import files
from triton_riscv_bootstrap.building import cmake
from triton_riscv_bootstrap.building.prerequisites import Prerequisite
from triton_riscv_bootstrap.building.recipe import Recipe
from triton_riscv_bootstrap.building.steps import Steps

_TRIPLE = "riscv64-linux-gnu"


class Sysroot(Recipe):
    shapes_code = True

    def tools(self) -> dict[str, Any]:
        raise NotImplementedError

    def verify(self, steps: Steps) -> None:
        program = "#include <math.h>\nint main(int count, char **_) { return cos(count) > 1; }\n"
        source = steps.write(steps.scratch / "main.c", program)
        steps.run(
            cmake.toolchain_of(self).prefix / "bin/clang",
            *cmake.riscv64_flags(self),
            *("-fuse-ld=lld", "-static", source, "-lm", "-o", steps.scratch / "main"),
        )

    def variables(self) -> dict[str, str | Path]:
        return {"TRITON_RISCV_SYSROOT": self.tools()["sysroot"]}


class Prebuilt(Sysroot):
    """Debian's cross packages."""

    def build(self, steps: Steps) -> None:
        for file in self.files:
            steps.unpack(file, self.prefix, only=[f"usr/{_TRIPLE}/*", "usr/lib/*"])
        # Where a native system has them, and so where clang and `qemu -L` look.
        steps.link(self.prefix / "lib", self.prefix / f"usr/{_TRIPLE}/lib")
        steps.link(self.prefix / "usr/include", self.prefix / f"usr/{_TRIPLE}/include")

    def tools(self) -> dict[str, Any]:
        gcc = self.prefix / f"usr/lib/gcc-cross/{_TRIPLE}" / self.option("gcc")
        return {"sysroot": self.prefix, "gcc_install_dir": gcc}


class System(Sysroot):
    """The host's own on riscv64; elsewhere, the distribution's cross packages."""

    def _libgcc(self) -> Path | None:
        found = Path("/usr/lib").glob("gcc*/riscv64-*linux*/*/libgcc.a")
        return max(found, key=lambda path: (len(path.parent.name), path.parent.name), default=None)

    def prerequisites(self) -> list[Prerequisite]:
        package = "gcc" if self.workspace.host.arch == "riscv64" else f"gcc-{_TRIPLE}"
        return [Prerequisite("libgcc and the C library for riscv64", bool(self._libgcc()), package)]

    def inputs(self) -> dict[str, str]:
        libgcc = self._libgcc()
        assert libgcc
        self.version = f"gcc {libgcc.parent.name}"
        return {"location": str(libgcc.parent), "libgcc": files.file_digest(libgcc)}

    def tools(self) -> dict[str, Any]:
        gcc = self.key_inputs.get("location", f"/usr/lib/gcc/{_TRIPLE}/VERSION")
        return {"sysroot": Path("/"), "gcc_install_dir": Path(gcc)}
