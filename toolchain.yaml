# Every pin. `triton-riscv update` moves one; after any other edit, run `nox -s lock`.
# docs/manifest.md describes the keys.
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

# What `bundle` chooses for another machine, so that it builds nothing.
bundle:
  riscv64:
    without: [llvm, sysroot]
    source: {native: portable, runtime: portable}

components:
  llvm:
    version: 21.1.8
    use: {riscv64: system, default: prebuilt}
    own-tree: {LLVM_SYSPATH: system}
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
        riscv64: {unavailable: conda-forge has no LLVM for riscv64}
    source:
      evidence: {x86_64: partly run, default: not run}
      git:
        url: https://github.com/llvm/llvm-project.git
        tag: llvmorg-{version}
        commit: 2078da43e25a4623cab2d0d60decddf709aaea28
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
    system:
      evidence: {x86_64: run, default: partly run}
      options: {versions: [22, 21, 23]}

  sysroot:
    version: "2.41"
    needs: llvm
    use: {riscv64: system, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, aarch64: partly run, default: not run}
      debian:
        - libc6-riscv64-cross={version}
        - libc6-dev-riscv64-cross={version}
        - linux-libc-dev-riscv64-cross
        - libgcc-14-dev-riscv64-cross
        - libgcc-s1-riscv64-cross
      options: {gcc: 14}
    system:
      evidence: {x86_64: run, riscv64: partly run, default: not run}

  qemu:
    version: 10.0.13
    needs: sysroot
    use: {riscv64: none, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, aarch64: partly run, default: not run}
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
      evidence: {x86_64: run, default: not run}

  qemu-plugins:
    version: 10.0.13
    follows: qemu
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
      evidence: {x86_64: run, default: not run}
      conda: [glib, pkg-config, meson, distlib, pip, setuptools, zlib, python 3.12.*]
      wheels: [pycotap==1.3.1]
      options: {verify: [bin/pkg-config.bin, --version]}

  llvm-portable:
    version: 22.1.8
    optional: true
    use: {riscv64: portable, default: none}
    portable:
      unavailable: &only-for-boards only a riscv64 board takes what a PC has cross-built
      hosts:
        riscv64:
          unavailable: ""
          evidence: partly run
          debian-root: riscv64
          debian:
            - libmlir-22-dev
            - libstdc++-14-dev
            - lld-22
            - llvm-22-dev
            - mlir-22-tools
          options: {built-with: [llvm, qemu]}

  native:
    version: 0.3.0
    use: source
    portable:
      unavailable: *only-for-boards
      folder: native
      ignore: test/*
      hosts: &cross-built
        riscv64: {unavailable: "", evidence: partly run, needs: llvm-portable}
    source:
      evidence: &x86-and-emulated {x86_64: run, default: partly run}
      needs: llvm
      folder: native
      ignore: test/*

  runtime:
    version: 0.3.0
    use: source
    portable:
      unavailable: *only-for-boards
      folder: backend/runtime
      hosts: *cross-built
    source:
      evidence: *x86-and-emulated
      needs: [llvm, sysroot]
      folder: backend/runtime

  triton:
    version: 3.9.0
    use: {riscv64: portable, default: prebuilt}
    own-tree: {TRITON_DIR: source}
    prebuilt:
      evidence: {x86_64: run, aarch64: partly run, default: not run}
      wheels: ["triton=={version}"]
    portable:  # only the wheel's Python; backend/triton_riscv/frontend stands in for its library
      evidence: {x86_64: run, riscv64: partly run, default: not run}
      wheels: ["triton=={version}"]
      wheels-for: x86_64
    source:
      evidence: not run
      needs: [llvm-triton, nlohmann-json, python-build-tools]
      archive:
        url: https://github.com/triton-lang/triton/archive/refs/tags/v{version}.tar.gz
        sha256: 78fc9ff4403a856dce609c8529b6f341a7aaf331c2582ed7167949b40f864cd5
      options:
        patches: []  # opt-in patches to apply, such as 0003
    system:
      evidence: {x86_64: run, default: not run}

  llvm-triton:
    version: b010a18d2b64
    follows: {component: triton, file: cmake/llvm-info.json, key: llvm_hash}
    recipe: llvm
    optional: true
    use: source
    own-tree: {LLVM_SYSPATH: system}
    prebuilt:
      recipe: llvm-triton
      version: b010a18d
      evidence: not run
      max-unpacked: 16GiB
      archive:
        url: https://oaitriton.blob.core.windows.net/public/llvm-builds/llvm-{version}-ubuntu-x64-1.tar.gz
      hosts:
        aarch64:
          archive:
            url: https://oaitriton.blob.core.windows.net/public/llvm-builds/llvm-{version}-ubuntu-arm64-1.tar.gz
        riscv64: {unavailable: Triton publishes no LLVM for riscv64}
    source:
      evidence: not run
      git:
        url: https://github.com/llvm/llvm-project.git
        commit: b010a18d2b648cab83c83967ff26b8fde11acdc6
      # Triton links these two GPU targets, and has failed on import with more targets than these.
      options: {for: triton, projects: [mlir, lld], targets: [host, NVPTX, AMDGPU]}
    system:
      evidence: not run
      options: {for: triton, versions: 24}

  nlohmann-json:
    version: 3.11.3
    optional: true
    use: prebuilt
    own-tree: {JSON_SYSPATH: system}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: nlohmann-json3={version}
    system:
      evidence: {x86_64: run, default: not run}

  # What Triton's and PyTorch's builds ask for.
  python-build-tools:
    version: "1"
    recipe: wheels
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      requirements:
        - pip
        - setuptools>=77,<82
        - scikit-build-core>=1  # PyTorch's build backend from 2.14 on
        - wheel
        - nanobind==2.10.2
        - packaging
        - pyyaml
        - requests
        - six
        - typing-extensions
      options: {imports: [setuptools, nanobind, yaml]}

  buddy-mlir:
    version: a2f759f9da3e
    optional: true
    use: source
    own-tree: {BUDDY_DIR: source, BUDDY_MLIR_BINARY_DIR: system}
    prebuilt:
      version: 0.1.6  # a release, not the commit below
      evidence: not run
      max-unpacked: 16GiB
      archive:
        url: https://github.com/buddy-compiler/buddy-mlir/releases/download/release/v{version}/buddy-{version}-cp312-abi3-manylinux_2_28_x86_64.tar.gz
        strip: 0
      hosts:
        aarch64: {unavailable: Buddy has no release for aarch64}
        riscv64:
          archive:
            url: https://github.com/buddy-compiler/buddy-mlir/releases/download/release/v{version}/buddy-{version}-cp312-abi3-manylinux_2_39_riscv64.tar.gz
            strip: 0
    source:
      evidence: not run
      git:
        url: https://github.com/buddy-compiler/buddy-mlir.git
        commit: a2f759f9da3ee720cb5ca57656a4a1626a91d18c
        submodules: [llvm]  # RuyiAI's fork of LLVM
      options: {projects: [mlir, clang], targets: [host, RISCV]}
    system:
      evidence: not run

  torch:
    version: 2.13.0
    use: {riscv64: [portable, prebuilt, source], default: prebuilt}
    portable:
      unavailable: &only-debians-riscv64 this is Debian's build for riscv64
      hosts:
        riscv64:
          unavailable: ""
          evidence: partly run
          recipe: debian-python
          python: ">=3.14,<3.15"
          version: 2.14.1
          debian-suite: forky
          debian-root: riscv64
          debian: python3-torch={version}
          options: {imports: torch, with-libraries: torch, links: torch/lib/libtorch_global_deps.so}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      needs: [numpy, torch-dependencies]
      # The plain release is a CUDA build of several GB that pins a Triton of its own.
      wheels: ["torch=={version}+cpu"]
      index: https://download.pytorch.org/whl/cpu
      hosts:
        riscv64:
          recipe: torch-riscv
          python: ">=3.12,<3.15"
          wheels: ["torch=={version}"]
          index:
            - https://pypi.riseproject.dev/simple  # Python 3.12 to 3.14
            - https://community-ci.openruyi.cn/pypi/riscv64/dev/+simple  # Python 3.12 and 3.13
    source:
      recipe: torch-riscv
      evidence: {x86_64: partly run, default: not run}
      needs: [numpy, torch-dependencies, python-build-tools]
      git:
        url: https://github.com/pytorch/pytorch.git
        tag: v{version}
        commit: cf30153c4c131c8164ee7798e5022d810682e2cb
        submodules: true
    system:
      evidence: {x86_64: run, default: partly run}
      needs: numpy
      hosts:
        riscv64: {recipe: torch-riscv}

  torch-dependencies:
    version: 2.13.0
    follows: torch
    recipe: wheels
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      requirements:
        [filelock, fsspec, jinja2, networkx, setuptools>=77.0.3, sympy>=1.13.3, typing-extensions]
      options: {imports: [filelock, fsspec, jinja2, typing_extensions]}

  # For models from Hugging Face. Its numpy is the component's version, so that there is only one.
  transformers:
    version: 5.27.1
    recipe: wheels
    optional: true
    needs: [torch, civetweb, libjpeg-turbo, lodepng, miniaudio, pillow-resample, speexdsp, utf8proc, yyjson]
    use: {riscv64: [portable, system], default: prebuilt}
    portable:
      unavailable: *only-debians-riscv64
      hosts:
        riscv64:
          unavailable: ""
          evidence: partly run
          recipe: debian-python
          python: ">=3.14,<3.15"
          version: 5.12.1
          debian-suite: forky
          # Beside what torch and the bootstrapper have. The whole closure has git and torchvision.
          debian:
            ["python3-transformers={version}", python3-anyio, python3-click, python3-h11,
             python3-httpcore, python3-httpx, python3-huggingface-hub, python3-regex,
             python3-safetensors, python3-shellingham, python3-tokenizers, python3-tqdm,
             python3-typer, libonig5]
          options: {imports: [safetensors, tokenizers], with-libraries: tokenizers}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      needs: pillow
      requirements: ["transformers=={version}", numpy==2.4.6, gguf==0.19.0]
      options: {imports: [transformers, safetensors, tokenizers]}
    system:
      evidence: {x86_64: run, default: not run}
      options: {imports: transformers}

  # The C libraries of an export's programs: HTTP, PNG, audio, resampling, JPEG, Unicode and JSON.
  civetweb:
    version: "1.16"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: civetweb={version}
      options: {only: [LICENSE.md, include/civetweb.h, src/civetweb.c, src/*.inl]}

  libjpeg-turbo:
    version: "2.1.5"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: libjpeg-turbo={version}
      options: {only: [LICENSE.md, README.ijg, jaricom.c, "j[!a]*.[ch]"]}

  lodepng:
    version: "0.0~git20250402.c45ed79"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: lodepng={version}
      options: {only: [LICENSE, lodepng.cpp, lodepng.h]}

  miniaudio:
    version: "0.11.22"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: miniaudio={version}
      options: {only: [LICENSE, miniaudio.h]}

  pillow-resample:
    version: "11.1.0"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: pillow={version}
      options: {only: [LICENSE, src/libImaging/Resample.c]}

  speexdsp:
    version: "1.2.1"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: speexdsp={version}
      options:
        only: [COPYING, include/speex/speex_resampler.h, libspeexdsp/arch.h, libspeexdsp/resample.c]

  utf8proc:
    version: "2.9.0"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: utf8proc={version}
      options: {only: [LICENSE.md, utf8proc.c, utf8proc.h, utf8proc_data.c]}

  yyjson:
    version: "0.10.0"
    recipe: c-library
    optional: true
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian-source: yyjson={version}
      options: {only: [LICENSE, src/yyjson.c, src/yyjson.h]}

  # To learn what an image model's processor does.
  pillow:
    version: 13.0.0
    recipe: wheels
    optional: true
    use: {riscv64: system, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      wheels: ["pillow=={version}"]
      options: {imports: PIL}
    system:
      evidence: not run
      options: {imports: PIL}

  # For the tests of the programs: OpenAI's own client, and a writer of FLAC and MP3.
  program-test-tools:
    version: "1"
    recipe: wheels
    optional: true
    needs: transformers
    use: {riscv64: none, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      wheels: [openai==3.77.0, jiter==0.21.0, sniffio==1.3.1, soundfile==0.14.0, cffi==2.1.1, pycparser==3.12]
      options: {imports: [openai, soundfile]}

  # Without its own pins of NumPy, PyYAML and packaging: it works with the environment's.
  flag-gems:
    version: 5.0.2
    optional: true
    needs: torch
    prebuilt:
      evidence: {x86_64: run, default: not run}
      wheels: ["flag-gems=={version}", sqlalchemy==2.0.48]
      options: {imports: sqlalchemy}

  numpy:
    version: 2.4.6
    recipe: wheels
    use: {riscv64: system, default: prebuilt}
    prebuilt:
      evidence: {x86_64: run, aarch64: partly run, default: not run}
      wheels: ["numpy=={version}"]
      options: {imports: numpy}
    system:
      evidence: {x86_64: run, riscv64: partly run, default: not run}
      options: {imports: numpy}

  pytest:
    version: 9.2.0
    recipe: wheels
    use: prebuilt
    prebuilt:
      evidence: *x86-and-emulated
      requirements:
        - pytest=={version}
        - pytest-xdist
        - pytest-timeout
        - lit
        - cyclonedx-python-lib  # with jsonschema, checks the bill of materials against its schema
        - jsonschema
        - expecttest  # torch's own operator samples import it
      options: {imports: [pytest, xdist, pytest_timeout, lit, expecttest]}
    system:
      evidence: {x86_64: run, riscv64: partly run, default: not run}
      options: {package: pytest, imports: pytest}

  bootstrap-packages:
    version: 0.3.0
    recipe: wheels
    use: prebuilt
    prebuilt:
      evidence: *x86-and-emulated
      project-requirements: true
      hosts:
        riscv64: {recipe: bootstrap-packages-riscv}
      options:
        # Importing also leaves their bytecode in the store, which every later command gains by.
        imports: [gitdb, packaging.requirements, packaging.utils, pip, platformdirs, pydantic.main,
                  pydantic.type_adapter, pydantic.types, requests, rich.progress, yaml]
    system:
      evidence: {x86_64: run, riscv64: partly run, default: not run}
      options: {package: pydantic, imports: [pydantic, requests, rich, yaml]}

  # For `nox -s wheel`.
  wheel-tools:
    version: "1"
    recipe: wheels
    optional: true
    needs: [licence-texts, civetweb, libjpeg-turbo, lodepng, miniaudio, pillow-resample, speexdsp, utf8proc, yyjson]
    use: &only-x86 {x86_64: prebuilt, default: none}
    prebuilt:
      evidence: {x86_64: run, default: not run}
      requirements: [auditwheel, conda-package-streaming, hatchling, patchelf, wheel]
      options: {imports: [auditwheel, conda_package_streaming, hatchling, wheel]}

  licence-texts:
    version: "1"
    recipe: files
    optional: true
    use: *only-x86
    prebuilt:
      evidence: {x86_64: run, default: not run}
      debian: [base-files, gcc-14-cross-base]
      options: {only: [usr/share/common-licenses/*, usr/share/doc/*]}

  backend:
    version: 0.3.0
    needs: [bootstrap-packages, numpy]
    source:
      evidence: *x86-and-emulated
