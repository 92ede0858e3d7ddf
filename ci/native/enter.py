"""Runs in the new namespace: assembles the root that $HOST describes, and starts its command."""

import json
import os
import shutil
import subprocess
from pathlib import Path

# A 64-bit little-endian ELF header, executable or position-independent, up to the machine's number.
_HEADER = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00"
_MACHINES = {"riscv64": r"\xf3\x00", "aarch64": r"\xb7\x00"}
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


def mount(*arguments: str | Path) -> None:
    subprocess.run(["mount", *arguments], check=True)


def main() -> None:
    host = json.loads(os.environ["HOST"])
    root = Path(host["root"])
    root.mkdir(exist_ok=True)
    mount("-t", "tmpfs", "none", root)
    for name in ("tmp", "binfmt"):
        (root / name).mkdir()
    for name in ("bin", "lib", "lib64", "sbin"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copytree(host["etc"], root / "etc", symlinks=True)
    (root / "etc/passwd").write_text(f"user:x:0:0::{host['env']['HOME']}:/bin/sh\n")
    for inside, outside in host["binds"].items():
        (root / inside.lstrip("/")).mkdir(parents=True, exist_ok=True)
        mount("--rbind", outside, root / inside.lstrip("/"))
    # An installation script would make this, and Debian's requests cannot be imported without it.
    certificates = sorted(root.glob("usr/share/ca-certificates/*/*.crt"))
    (root / "etc/ssl/certs").mkdir(parents=True, exist_ok=True)
    bundle = b"\n".join(path.read_bytes() for path in certificates)
    (root / "etc/ssl/certs/ca-certificates.crt").write_bytes(bundle)

    # With the flag F the kernel opens QEMU now, so the new root need not hold it.
    if machine := _MACHINES.get(host["arch"]):
        mount("-t", "binfmt_misc", "none", root / "binfmt")
        rule = f"|{host['arch']}|M||{_HEADER}{machine}|{_MASK}|{host['qemu']}|PF"
        (root / "binfmt/register").write_text(rule)

    os.chroot(root)
    os.chdir(host["folder"])
    program = shutil.which(host["command"][0], path=host["env"]["PATH"]) or host["command"][0]
    os.execve(program, host["command"], host["env"])


if __name__ == "__main__":
    main()
