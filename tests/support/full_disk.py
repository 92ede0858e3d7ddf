"""Programs that run out of room."""

import resource
import signal
import subprocess


def files_limited_to(size):
    """A `preexec_fn`, after which a write beyond `size` bytes of any file fails."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def run_with_full_output(command):
    """It must exit with 1. Returns its errors."""
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1, done.stderr
    return done.stderr
