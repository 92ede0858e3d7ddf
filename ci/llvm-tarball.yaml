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
      options: {projects: [mlir, clang, lld], targets: [host, RISCV]}
