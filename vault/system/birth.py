"""When a file was created, which tells a renamed file from a new one that got its inode."""

import ctypes
import os
import struct
import sys

from vault.system.libc import libc

_NO_FOLLOW, _BIRTH = 0x100, 0x800
_STATX = struct.Struct("=I76xqI164x")  # which fields are filled in, and the birth time


def birth(name: str, folder: int) -> int | None:
    """In nanoseconds since 1970, or None where the system or the disk does not say."""
    if sys.platform != "linux":
        seconds = getattr(os.stat(name, dir_fd=folder), "st_birthtime", None)
        return int(seconds * 10**9) if seconds else None
    result, statx = ctypes.create_string_buffer(_STATX.size), getattr(libc, "statx", None)
    if not statx or statx(folder, os.fsencode(name), _NO_FOLLOW, _BIRTH, result):
        return None
    filled, seconds, nanoseconds = _STATX.unpack(result.raw)
    return int(seconds * 10**9 + nanoseconds) if filled & _BIRTH else None
