# The pinned LLVM from Debian's tarball, for a machine that cannot reach LLVM's repository.
#   nox -s bootstrap -- --manifest ci/llvm-tarball.yaml
format: 1

debian:
  suite: forky
  mirrors:
    - https://mirrors.kernel.org/debian
    - https://ftp.fau.de/debian
    - https://mirrors.tuna.tsinghua.edu.cn/debian
  archive: https://snapshot.debian.org/archive/debian/20270102T000000Z

components:
  llvm:
    version: 21.1.8
    source:
      debian-source: llvm-toolchain-21={version}
      options:
        projects: [mlir, clang, lld]
        targets: [host, RISCV]
        # clang's shared library would bring in its analyser, whatever the recipe says.
        defines: [CLANG_LINK_CLANG_DYLIB=OFF]
        distribution:
          [llvm-libraries, llvm-headers, cmake-exports, llvm-config, llvm-tblgen,
           mlir-libraries, mlir-headers, mlir-cmake-exports, mlir-tblgen, mlir-opt, mlir-translate,
           clang, clang-resource-headers, lld, llc, opt, llvm-mc, llvm-mca,
           llvm-ar, llvm-ranlib, llvm-nm, llvm-objcopy, llvm-strip, llvm-objdump, llvm-size,
           llvm-readobj, llvm-readelf, llvm-symbolizer, FileCheck, count, not, split-file]
