"""A real ssh and sshd before the stand-in for a board, which has a loopback of its own.

ssh starts the server as its ProxyCommand, so nothing listens. This file is then the program that
switches that loopback on, and becomes the server.
"""

import fcntl
import getpass
import os
import shlex
import socket
import struct
import subprocess
import sys

PORT = 2222
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def use_real_ssh(folder, monkeypatch, key="friend"):
    """Makes that board the target. It lets in only the key `friend`."""
    from support.board import StandIn
    from support.programs import need

    need("unshare"), need("mount"), need("ssh")
    board, server, keygen = StandIn(folder), need("sshd"), need("ssh-keygen")
    for name in {"host", "friend", key}:
        subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"[board]:{PORT} {(folder / 'host.pub').read_text()}")
    (folder / "server").write_text(
        f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/friend.pub\nStrictModes no\n"
        "AuthenticationMethods publickey\nUsePAM no\nPermitOpen 127.0.0.1:*\n"
        f'ForceCommand {board.shell} "$SSH_ORIGINAL_COMMAND"\n'
    )
    if os.geteuid() == 0:  # the server then wants a folder that only its service makes
        prepare = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$@"'
        command = ["unshare", "--net", "--mount", "sh", "-c", prepare, "sh"]
    else:
        command = ["unshare", "--net", "--map-current-user", "--keep-caps"]
    command += [sys.executable, "-P", __file__, server, "-i", "-f", folder / "server"]
    (folder / "client").write_text(
        f"ProxyCommand {shlex.join(map(str, command))}\nUserKnownHostsFile {folder}/known\n"
        f"IdentityFile {folder / key}\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n"
    )
    monkeypatch.setenv("TRITON_RISCV_SSH", shlex.join(["ssh", "-F", str(folder / "client")]))
    monkeypatch.setenv("TRITON_RISCV_TARGET", f"ssh://{getpass.getuser()}@board:{PORT}")


if __name__ == "__main__":
    fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    os.execv(sys.argv[1], sys.argv[1:])
