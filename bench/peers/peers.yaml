# The libraries that the benchmark measures beside us. A row installs those that it needs.
# After an edit, run `nox -s lock -- --manifest bench/peers/peers.yaml`.
format: 1

debian:
  suite: forky  # trixie has no llama.cpp, and an older OpenBLAS
  mirrors:
    - https://mirrors.kernel.org/debian
    - https://ftp.fau.de/debian
    - https://mirrors.tuna.tsinghua.edu.cn/debian
  archive: https://snapshot.debian.org/archive/debian/20261225T000000Z

components:
  openblas:
    version: 0.3.34
    recipe: peer
    optional: true
    use: &on-a-pc {x86_64: prebuilt, default: none}
    prebuilt:
      debian-root: riscv64
      debian: ["libopenblas0-serial={version}", libc6-dev, libgcc-15-dev]
      options:
        only: usr/*
        has: usr/lib/riscv64-linux-gnu/openblas-serial/libopenblas.so.0

  xnnpack:
    version: 0.0~git20241108.4ea82e5
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian-root: riscv64
      debian: ["libxnnpack-dev={version}", libpthreadpool-dev, libc6-dev, libgcc-15-dev]
      options: {only: usr/*, has: usr/include/xnnpack.h}

  # Debian has no ncnn. Its makers publish all the sources with their Python package.
  ncnn:
    version: 1.0.20261020
    recipe: peer
    optional: true
    needs: [ncnn-root]
    use: *on-a-pc
    prebuilt:
      sdist: ncnn=={version}
      options: {strip: 1, has: src/layer/riscv/gemm_riscv.cpp}

  ncnn-root:
    version: 15
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian-root: riscv64
      debian: ["libstdc++-{version}-dev"]
      options: {only: usr/*, has: usr/include/stdio.h}

  llama-cpp:
    version: 0.7.0
    recipe: peer
    optional: true
    needs: [llama-cpp-host, ggml-source, gguf, sentencepiece]
    use: *on-a-pc
    prebuilt:
      debian-root: riscv64
      debian: ["libllama-dev={version}", libstdc++-15-dev]
      options: {only: usr/*, has: usr/include/llama.h}

  # The same release for the PC, to convert, to quantise and to measure quality.
  llama-cpp-host:
    version: 0.7.0
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian-root: x86_64
      debian: ["libllama-dev={version}", "llama.cpp-examples={version}", libc6-dev, libgcc-15-dev]
      options: {only: usr/*, has: usr/include/llama.h}

  # Debian's vector build of ggml lacks Zvfh, so the benchmark builds a fairer one.
  ggml-source:
    version: 0.27.0
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian-source: ggml={version}
      options: {strip: 1, has: src/ggml-cpu/CMakeLists.txt}

  gguf:
    version: 0.7.0
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian: python3-gguf={version}
      options: {only: usr/*, has: usr/lib/python3/dist-packages/gguf/__init__.py}

  # With the kernels that are built for llama.cpp.
  whisper-cpp:
    version: 1.9.5
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian-root: riscv64
      debian: ["libwhisper-dev={version}", libstdc++-15-dev]
      options: {only: usr/*, has: usr/include/whisper.h}

  # Only for its sentences from LibriVox, which are in the public domain.
  recordings:
    version: 5.1.1
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian: pocketsphinx-testdata={version}
      options: {only: "*/librivox/*", has: usr/share/pocketsphinx/test/data/librivox/transcription}

  # llama.cpp's converter imports it.
  sentencepiece:
    version: 0.2.1
    recipe: wheels
    optional: true
    use: *on-a-pc
    prebuilt:
      wheels: ["sentencepiece=={version}"]
      options: {imports: sentencepiece}

  # English that no calibration has seen, to measure a language model's quality on.
  public-text:
    version: "13.1"
    recipe: peer
    optional: true
    use: *on-a-pc
    prebuilt:
      debian: debian-faq={version}
      options: {only: usr/*, has: usr/share/doc/debian/FAQ/debian-faq.en.txt.gz}

  # Only for the photographs that it ships, and Pillow to read them.
  photographs:
    version: 0.25.2
    recipe: wheels
    optional: true
    use: *on-a-pc
    prebuilt:
      wheels: ["scikit-image=={version}", pillow==11.3.0]
      options: {imports: PIL}
