"""A stand-in for a board: a shell that runs RISC-V programs under QEMU, in Sv39's address space.

`python tests/support/board.py FOLDER` makes one, and prints the command to use in place of ssh.
"""

import shlex
import sys
from pathlib import Path

from triton_riscv.system import isa
from triton_riscv.tools import installed_tools

# For binfmt_misc: a 64-bit RISC-V ELF file, whether executable or shared.
_MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xf3\x00"
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class StandIn:
    def __init__(self, folder, cpu=None, machine="riscv64"):
        self.folder, self.home = folder, folder / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        write_script(folder / "bin/uname", f"echo {machine}")
        here = shlex.quote(str(folder))
        rule = shlex.quote(f"|riscv64|M||{_MAGIC}|{_MASK}|{installed_tools().path('qemu')}|F")
        inside = write_script(
            folder / "inside",
            f"mount -t binfmt_misc none /proc/sys/fs/binfmt_misc || exit\n"
            f"printf %s {rule} > /proc/sys/fs/binfmt_misc/register && cd {here}/home || exit\n"
            f'echo $$ > ../shell; printf "Welcome to a board"\n'
            f'exec env -i HOME="$PWD" PATH={here}/bin:"$PATH" QEMU_RESERVED_VA=0x4000000000 '
            f'QEMU_CPU={cpu or isa.qemu_cpu(isa.DEFAULT_MARCH, 256)} sh -c "$1"',
        )
        self.shell = f"unshare --user --map-root-user --mount {shlex.quote(str(inside))}"
        """Runs the command that follows it on the board."""
        self.ssh = write_script(
            folder / "ssh",
            f'echo "$@" >> {here}/logins; for command; do :; done; exec {self.shell} "$command"',
        )

    def logins(self):
        """The arguments of each."""
        return (self.folder / "logins").read_text().splitlines()


if __name__ == "__main__":
    print(StandIn(Path(sys.argv[1]).absolute()).ssh)
