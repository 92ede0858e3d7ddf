# A short run of recipes/llvm on real sources: all of the configuration, and one program.
#   nox -s bootstrap -- --manifest ci/llvm-tarball.yaml --only llvm
format: 1

components:
  llvm:
    version: 22.1.8
    source:
      debian-source: llvm-toolchain-22={version}
      options:
        projects: [mlir, clang, lld]
        targets: [host, RISCV]
        build-only: mlir-tblgen
        defines: CMAKE_CXX_FLAGS_RELEASE=-O0 -DNDEBUG
