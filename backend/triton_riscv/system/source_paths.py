"""Code names its source files from the project's folder, so it is the same wherever that is."""

import sys
from pathlib import Path


def project_folder() -> Path | None:
    """The folder that holds this `.venv`."""
    environment = Path(sys.prefix)
    return environment.parent if environment.name == ".venv" else None


def full_path(recorded: str) -> str:
    folder = project_folder()
    return str(folder / recorded) if folder and (folder / recorded).exists() else recorded
