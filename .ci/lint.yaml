# The tools of `nox -s lint tidy` and the commit hooks, kept apart so that linting builds nothing.
format: 1

components:
  linters:
    version: "1"
    recipe: wheels
    prebuilt:
      # mypy reads the types of everything that the sources import.
      project-requirements: true
      requirements:
        [ruff, mypy, clang-format==21.1.8, pre-commit, nox, numpy, pytest, types-pyyaml,
         types-requests, "import-linter; platform_machine != 'riscv64'"]  # it would need Rust there
      options: {imports: [mypy, ruff]}

  # Newer than our compiler: this one does not spend its time searching MLIR's own headers.
  clang-tidy:
    version: 23.1.7
    recipe: wheels
    optional: true
    use: {x86_64: prebuilt, aarch64: prebuilt, default: none}
    prebuilt:
      wheels: ["clang-tidy=={version}"]
      options: {imports: clang_tidy}

  actionlint:
    version: "1"
    recipe: conda
    use: {x86_64: prebuilt, default: none}
    prebuilt:
      conda: actionlint
      options: {programs: bin/actionlint, verify: [bin/actionlint, --version]}
