# Every pin. After an edit, run `nox -s lock`; docs/manifest.md describes the keys.
format: 1

debian:
  suite: trixie
  archive: https://snapshot.debian.org/archive/debian/20261225T000000Z

components:
  llvm:
    version: 21.1.8
    prebuilt:
      evidence: {x86_64: run, default: not run}
      conda:
        - mlir =={version}
        - llvmdev =={version}
        - lld =={version}
        - clang =={version}
        - clangxx =={version}
        - libstdcxx-devel_linux-64 14.*
        - libgcc-devel_linux-64 14.*
        - sysroot_linux-64 2.28.*
        - cmake
        - ninja
        - ccache
        - zlib
        - zstd
        - libxml2-devel
      hosts:
        aarch64:
          conda:
            - mlir =={version}
            - llvmdev =={version}
            - lld =={version}
            - clang =={version}
            - clangxx =={version}
            - libstdcxx-devel_linux-aarch64 14.*
            - libgcc-devel_linux-aarch64 14.*
            - sysroot_linux-aarch64 2.28.*
            - cmake
            - ninja
            - ccache
            - zlib
            - zstd
            - libxml2-devel

  sysroot:
    version: "2.41"
    needs: llvm
    use: {riscv64: system, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian:
        - libc6-riscv64-cross={version}
        - libc6-dev-riscv64-cross={version}
        - linux-libc-dev-riscv64-cross
        - libgcc-14-dev-riscv64-cross
        - libgcc-s1-riscv64-cross
      options: {gcc: 14}
    system:

  qemu:
    version: 10.0.13
    needs: sysroot
    use: {riscv64: none, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian: qemu-user={version}
    source: &qemu-source
      evidence: {x86_64: run, default: not run}
      needs: qemu-build-tools
      debian-source: qemu={version}
      options:
        configure:
          - --target-list=riscv64-linux-user
          - --without-default-features
          - --enable-plugins
          - --disable-docs
          - --disable-tools
          - --disable-download
          - --disable-werror
          - --disable-debug-info
          - --disable-install-blobs
    system:

  qemu-plugins:
    version: 10.0.13
    recipe: qemu
    optional: true
    needs: sysroot
    use: {riscv64: none, default: source}
    source: *qemu-source

  qemu-build-tools:
    version: "1"
    recipe: conda
    optional: true
    use: {riscv64: none, default: prebuilt}
    prebuilt:
      conda: [glib, pkg-config, meson, distlib, pip, setuptools, zlib, python 3.12.*]
      wheels: [pycotap==1.3.1]
      options: {verify: [bin/pkg-config, --version]}

  native:
    version: 0.1.0
    needs: llvm
    source:
      folder: native
      ignore: test/*

  runtime:
    version: 0.1.0
    needs: [llvm, sysroot]
    source:
      folder: backend/runtime

  triton:
    version: 3.9.0
    prebuilt:
      evidence: {x86_64: run, default: not run}
      wheels: ["triton=={version}"]
    system:

  torch:
    version: 2.13.0
    needs: numpy
    prebuilt:
      evidence: {x86_64: run, default: not run}
      needs: torch-dependencies
      # The plain release is a CUDA build of several GB that pins a Triton of its own.
      wheels: ["torch=={version}+cpu"]
      index: https://download.pytorch.org/whl/cpu
    system:

  torch-dependencies:
    version: 2.13.0
    recipe: wheels
    optional: true
    prebuilt:
      requirements:
        [filelock, fsspec, jinja2, networkx, setuptools>=77.0.3, sympy>=1.13.3, typing-extensions]
      options: {imports: [filelock, fsspec, jinja2, typing_extensions]}

  numpy:
    version: 2.4.6
    recipe: wheels
    use: {riscv64: system, default: prebuilt}
    prebuilt:
      wheels: ["numpy=={version}"]
      options: {imports: numpy}
    system:
      options: {imports: numpy}

  pytest:
    version: 9.2.0
    recipe: wheels
    prebuilt:
      requirements: ["pytest=={version}", pytest-xdist, hypothesis, lit]
      options: {imports: [pytest, xdist, hypothesis, lit]}

  bootstrap-packages:
    version: 0.1.0
    recipe: wheels
    prebuilt:
      project-requirements: true
      options:
        # Importing also leaves their bytecode in the store, which every later command gains by.
        imports: [git, packaging.requirements, packaging.utils, pip._internal.configuration,
                  platformdirs, pydantic.main, pydantic.type_adapter, pydantic.types, requests,
                  rich.progress, yaml]

  backend:
    version: 0.1.0
    needs: [bootstrap-packages, numpy]
    source:
