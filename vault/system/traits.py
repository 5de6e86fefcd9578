"""What a file has beside its bytes and mtime. It does not sync, so a new version inherits it."""

import ctypes
import os
import struct
from contextlib import suppress

import msgspec

from vault.system.libc import checked, libc

_ATTRIBUTE_BYTES = 64 * 1024  # Linux's limit. On macOS only a resource fork is larger
_NOT_INHERITED = (b"security.", b"trusted.")  # Linux's grants to the old bytes
_CREATION_TIME = struct.pack("HH5I", 5, 0, 0x200, 0, 0, 0, 0)  # an attrlist of ATTR_CMN_CRTIME
_LENGTH_BYTES, _TIME_BYTES = 4, 16
_HAS_CREATION_TIME = hasattr(libc, "fsetattrlist")  # Linux cannot set one


class Traits(msgspec.Struct, frozen=True, array_like=True, gc=False):
    mode: int
    attributes: dict[bytes, bytes] = {}  # extended ones, such as Finder's tags
    created: bytes = b""  # a timespec, on macOS


def traits_of(descriptor: int) -> Traits:
    mode = os.fstat(descriptor).st_mode & 0o777  # not setuid or setgid: the next bytes are a peer's
    return Traits(mode, _attributes(descriptor), _created(descriptor))


def give_traits(descriptor: int, traits: Traits) -> None:
    """Set those that this disk can keep. exFAT, for one, has no modes and no attributes."""
    for name, value in traits.attributes.items():
        libc.fsetxattr(descriptor, name, value, ctypes.c_size_t(len(value)), 0, 0)
    if traits.created:
        size = ctypes.c_size_t(_TIME_BYTES)
        libc.fsetattrlist(descriptor, _CREATION_TIME, traits.created, size, 0)
    with suppress(PermissionError):
        if os.fstat(descriptor).st_mode & 0o777 != traits.mode:
            os.fchmod(descriptor, traits.mode)


def _attributes(descriptor: int) -> dict[bytes, bytes]:
    """Python has these calls only on Linux. macOS adds last arguments, which Linux ignores."""
    if libc.flistxattr(descriptor, None, ctypes.c_size_t(0), 0) <= 0:
        return {}
    buffer, size = ctypes.create_string_buffer(_ATTRIBUTE_BYTES), ctypes.c_size_t(_ATTRIBUTE_BYTES)
    length = max(libc.flistxattr(descriptor, buffer, size, 0), 0)
    found = {}
    for name in ctypes.string_at(buffer, length).split(b"\0")[:-1]:
        if not name.startswith(_NOT_INHERITED):
            with suppress(OSError):
                length = checked(libc.fgetxattr(descriptor, name, buffer, size, 0, 0))
                found[name] = ctypes.string_at(buffer, length)
    return found


def _created(descriptor: int) -> bytes:
    if not _HAS_CREATION_TIME:
        return b""
    buffer = ctypes.create_string_buffer(_LENGTH_BYTES + _TIME_BYTES)
    failed = libc.fgetattrlist(descriptor, _CREATION_TIME, buffer, ctypes.c_size_t(len(buffer)), 0)
    return b"" if failed else buffer.raw[_LENGTH_BYTES:]
