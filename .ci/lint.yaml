# The tools of `nox -s lint`, kept apart so that linting builds nothing.
format: 1

components:
  linters:
    version: "1"
    recipe: wheels
    prebuilt:
      # mypy reads the types of everything that the sources import.
      project-requirements: true
      requirements: [ruff, mypy, clang-format==21.1.8, nox, numpy, pytest, types-pyyaml, types-requests]
      options: {imports: [mypy, ruff]}

  actionlint:
    version: "1"
    recipe: conda
    use: {x86_64: prebuilt, default: none}
    prebuilt:
      conda: actionlint
      options: {programs: bin/actionlint, verify: [bin/actionlint, --version]}
