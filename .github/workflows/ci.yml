name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run nox -s lint

  tidy:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: pipx run nox -s tidy

  matrix:
    runs-on: ubuntu-24.04
    outputs:
      jobs: ${{ steps.read.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
      - id: read
        run: echo "jobs=$(python3 -m ci.matrix --json)" >> "$GITHUB_OUTPUT"

  test:
    needs: matrix
    name: ${{ matrix.name }}
    # The repository variable RISCV64_RUNNER names a real machine; without it riscv64 is emulated.
    runs-on: ${{ matrix.group == 'riscv64-native' && vars.RISCV64_RUNNER || 'ubuntu-24.04' }}
    # With an empty store, a board may build LLVM and PyTorch from source.
    timeout-minutes: ${{ matrix.group == 'riscv64-native' && vars.RISCV64_RUNNER != '' && 2880 || 180 }}
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.matrix.outputs.jobs) }}
    env:
      JOB: ${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        if: runner.environment == 'github-hosted'
        with:
          python-version: ${{ matrix.python }}
      - name: Cache the store
        if: runner.environment == 'github-hosted'
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/triton-riscv/builds
            ~/.cache/triton-riscv/caches
            ~/.cache/triton-riscv/results
            ~/.cache/triton-riscv/sources
          key: store-${{ matrix.group }}-${{ matrix.python }}-${{ hashFiles('toolchain.*', 'ci/*.lock', 'recipes/**', 'bootstrap/**', 'patches/**', 'native/**', 'backend/runtime/**') }}
          restore-keys: store-${{ matrix.group }}-${{ matrix.python }}-
      - name: Install the programs that the tests start
        if: matrix.group == 'x86-cross'
        run: .ci/install-programs
      - name: Allow the tests and the emulated host their user namespaces
        if: runner.environment == 'github-hosted'
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Run the job
        run: |
          python3 -m venv "$RUNNER_TEMP/nox"
          "$RUNNER_TEMP/nox/bin/pip" install nox
          "$RUNNER_TEMP/nox/bin/python" -m ci.matrix "$JOB"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: logs-${{ matrix.name }}
          path: ~/.cache/triton-riscv/logs
