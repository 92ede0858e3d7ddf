name: ci

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
  schedule:
    - cron: "17 2 * * 0"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # .ci/run is the one list of what a change must pass.
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Allow the tests their user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  slow:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
      - name: Allow the tests their user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/install-programs
      - run: pipx run nox -s bootstrap -- --locked --with qemu-plugins,transformers,flag-gems,program-test-tools
      - run: pipx run nox -s verify -- --locked --rebuild
      # Under CI=true a test fails for a program that is missing, and slow ones need rarer programs.
      - run: env -u CI pipx run nox -s test-slow

  # The models' tests with the torch that `pip install` gives, which is why no lock has it.
  torch:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        version: ["2.14", "2.16", newest]
    steps:
      - uses: actions/checkout@v4
      - run: .ci/install-programs
      - run: pipx run nox -s test-torch -- ${{ matrix.version }}

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - name: Allow the tests their user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/install-programs
      - run: pipx run nox -s wheel
      - run: pipx run nox -s bootstrap -- --locked --with transformers
      - run: TEST_WHEEL=$(echo dist/*.whl) pipx run nox -s test -- -m slow tests/bootstrap/test_platform_wheel.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist/*.whl

  # The same tests with other Pythons and vector lengths, and on riscv64.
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
    # A pull request is anyone's code, so it is always emulated.
    runs-on: ${{ matrix.group == 'riscv64-native' && github.event_name != 'pull_request' && vars.RISCV64_RUNNER || 'ubuntu-24.04' }}
    # With an empty store, a board may build LLVM and PyTorch from source.
    timeout-minutes: ${{ matrix.group == 'riscv64-native' && github.event_name != 'pull_request' && vars.RISCV64_RUNNER != '' && 2880 || 180 }}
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
