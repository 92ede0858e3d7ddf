# The emulated riscv64 hosts of `nox -s test-native`: Debian systems as boards would have them.
# After an edit, run `nox -s lock -- --manifest ci/riscv64-host.yaml`.
format: 1

debian:
  suite: trixie
  mirrors:
    - https://mirrors.kernel.org/debian
    - https://ftp.fau.de/debian
    - https://mirrors.tuna.tsinghua.edu.cn/debian
  archive:
    - https://snapshot.debian.org/archive/debian/20261225T000000Z
    - https://snapshot.debian.org/archive/debian/20270102T000000Z

components:
  riscv64-host:
    version: forky
    recipe: root
    use: {x86_64: prebuilt, default: none}
    prebuilt:
      debian-root: riscv64
      debian-suite: "{version}"
      debian:
        - base-files
        - coreutils
        - dash
        - git
        - python3-git
        - python3-numpy
        - python3-platformdirs
        - python3-pydantic
        - python3-pytest
        - python3-requests
        - python3-rich
        - python3-venv
        - clang-22
        - cmake
        - libmlir-22-dev
        - lld-22
        - llvm-22-dev
        - mlir-22-tools
        - ninja-build

  # Python and NumPy, with the shell and the basic commands that every system has.
  riscv64-bare:
    version: trixie
    recipe: root
    use: {x86_64: prebuilt, default: none}
    prebuilt:
      debian-root: riscv64
      debian: [base-files, coreutils, dash, python3-numpy]
