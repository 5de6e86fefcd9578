"""Writes that survive a crash: whole or not at all."""

import fcntl
import os
import sys
from pathlib import Path

from vault.system.libc import checked, libc


def flush(descriptor: int) -> None:
    """On macOS, fsync stops at the drive's cache."""
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        fcntl.fcntl(descriptor, full)
    else:
        os.fsync(descriptor)


def flush_path(path: Path | str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def flush_file_system(path: Path) -> None:
    """One flush for thousands of files."""
    if sys.platform != "linux":
        os.sync()
        flush_path(path)
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        checked(libc.syncfs(descriptor))
    finally:
        os.close(descriptor)


def write_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Replace a file that only Loremesh writes. Users' files need `vault.system.rename` as well."""
    temporary = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            flush(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    flush_path(path.parent)
