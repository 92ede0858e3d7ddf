"""What the builds of LLVM share: ours, Triton's and Buddy's."""

from collections.abc import Mapping
from pathlib import Path

from triton_riscv_bootstrap.building import base_recipes, cmake, trees
from triton_riscv_bootstrap.building.prerequisites import Prerequisite, program
from triton_riscv_bootstrap.building.steps import Steps


class LlvmProject(base_recipes.CMakeProject):
    """Options: `projects`, `targets`, `defines`, `distribution` and `build-only`."""

    def prerequisites(self) -> list[Prerequisite]:
        return [*super().prerequisites(), program("python3")]

    def configure_llvm(
        self, steps: Steps, checkout: Path, defines: Mapping[str, object], variant: str = ""
    ) -> cmake.CMakeBuild:
        build = cmake.CMakeBuild(steps, checkout / "llvm", variant)
        build.configure(
            {
                "LLVM_ENABLE_PROJECTS": ";".join(self.list_option("projects")),
                "LLVM_TARGETS_TO_BUILD": ";".join(self.list_option("targets")),
                "LLVM_PARALLEL_LINK_JOBS": cmake.jobs_of(self).link,
                "LLVM_INCLUDE_BENCHMARKS": "OFF",
                "LLVM_INCLUDE_EXAMPLES": "OFF",
                # Else the result would depend on which -dev packages the system happens to have.
                **{f"LLVM_ENABLE_{name}": "OFF" for name in ("LIBEDIT", "LIBXML2", "ZSTD")},
                **defines,
            }
        )
        return build

    def defines(self) -> dict[str, object]:
        # FileCheck is one of the utilities.
        return {"LLVM_INSTALL_UTILS": "ON", "LLVM_INCLUDE_TESTS": "OFF", **super().defines()}

    def build(self, steps: Steps) -> None:
        programs, parts = self.list_option("build-only"), self.list_option("distribution")
        defines = self.defines()
        if parts:  # its target takes no prefix
            defines["LLVM_DISTRIBUTION_COMPONENTS"] = ";".join(parts)
            defines["CMAKE_INSTALL_PREFIX"] = self.prefix
        build = self.configure_llvm(steps, trees.source_tree(steps), defines)
        if programs:
            build.build(*programs)
            for name in programs:
                steps.copy(build.folder / "bin" / name, self.prefix / "bin" / name)
        elif parts:
            build.build("install-distribution")
        else:
            build.build()
            build.install(self.prefix)
