# The hooks use the pinned tools that `nox -s lint` installs, so they fetch nothing and agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .nox/lint/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .nox/lint/bin/ruff format --force-exclude
        language: system
        types_or: [python, markdown]
      - id: clang-format
        name: clang-format
        entry: .nox/lint/bin/clang-format -i
        language: system
        types_or: [c, c++]
      - id: mypy
        name: mypy
        entry: .nox/lint/bin/mypy
        language: system
        types: [python]
        pass_filenames: false
      - id: import-linter
        name: import-linter
        entry: env PYTHONPATH=backend:bootstrap .nox/lint/bin/lint-imports --no-cache --no-logo
        language: system
        files: ^(backend/.*\.py|bootstrap/.*\.py|pyproject\.toml)$
        pass_filenames: false
