"""The names of an export's files."""

WEIGHTS = "weights.bin"
PROGRAMS = ("run", "generate", "serve", "embed", "transcribe", "classify")
INDEX_SUFFIX = ".index.json"
"""Follows the library's name, as `.h` and `.sha256` do."""
