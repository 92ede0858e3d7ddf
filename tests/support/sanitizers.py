"""C for this computer under AddressSanitizer and UndefinedBehaviorSanitizer.

The pinned clang brings both. A program that is built here needs no variables: at its first finding
it prints a report, and exits with FINDING, which none of ours uses.
"""

import subprocess
from pathlib import Path

from triton_riscv.export.machine import Machine
from triton_riscv.tools import installed_tools

FINDING = 99
RUNTIME = Path(__file__).parents[2] / "backend/runtime"

_FLAGS = ["-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# A program and its model's library each have a private copy of utf8proc.
_FLAGS += ["-fno-sanitize-address-use-odr-indicator"]
# Our programs leave their memory to the system when they end, and check what malloc returns.
_OPTIONS = f"""
const char *__asan_default_options(void) {{
  return "exitcode={FINDING}:detect_leaks=0:allocator_may_return_null=1";
}}
const char *__ubsan_default_options(void) {{ return "exitcode={FINDING}:print_stacktrace=1"; }}
"""


def _options_source(parent):
    source = parent / "sanitizer_options.c"
    source.write_text(_OPTIONS)
    return source


def build_sanitized(program, sources, flags=()):
    """Compiles and links `sources`, which may include the headers of backend/runtime."""
    command = [*installed_tools().entries["host_cc"], *_FLAGS, "-pthread", "-D_GNU_SOURCE"]
    command += [f"-I{RUNTIME / 'include'}", f"-I{RUNTIME}", *flags, *sources]
    subprocess.run([*command, _options_source(program.parent), "-lm", "-o", program], check=True)
    return program


def sanitize_exports(monkeypatch):
    """From now on, all the C of an export with `host=True` is sanitised. Its kernels are not."""
    construct = Machine.__init__

    def construct_sanitized(machine, *arguments, **named):
        construct(machine, *arguments, **named)
        machine.cc += _FLAGS

    def runtime_from_source(machine, work):
        sources = sorted(installed_tools().runtime(cross=True).glob("src/library/*.c"))
        machine.link_flags = [_options_source(work)]
        objects = work / "runtime"
        objects.mkdir()
        subprocess.run([*machine.cc, "-ffp-contract=off", "-c", *sources], cwd=objects, check=True)
        return sorted(objects.iterdir())

    monkeypatch.setattr(Machine, "__init__", construct_sanitized)
    monkeypatch.setattr(Machine, "runtime", runtime_from_source)
