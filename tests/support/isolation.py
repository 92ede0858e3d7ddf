"""Runs a command where there is no network at all, and compares folders before and after."""

import os

from support.programs import need


def no_network():
    """A command's prefix. A new network namespace has one interface, loopback, and that is down."""
    return need("unshare"), "--user", "--map-root-user", "--net"


def snapshot(folder):
    """Each file's size and modification time, apart from logs."""
    return {
        str(path.relative_to(folder)): (os.lstat(path).st_size, os.lstat(path).st_mtime_ns)
        for path in folder.rglob("*")
        if not path.is_dir() and path.relative_to(folder).parts[0] != "logs"
    }
