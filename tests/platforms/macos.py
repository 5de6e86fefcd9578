"""Makes this Linux process take the branches that Loremesh has for macOS.

Use it as a pytest plugin, `-p tests.platforms.macos`, or run it in place of `loremesh`. macOS's
own calls are played by Linux's nearest ones, so it shows that those branches work, and not that a
Mac answers them as its manuals say. File events come through watchdog, as they do there.
"""

import ctypes
import errno
import fcntl
import os
import resource
import stat
import struct
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from vault.system.libc import libc

F_FULLFSYNC, CREATED = 51, "trusted.created"  # the attribute that stands for a creation time
# These choose their own calls when they are imported, so they must first see Linux.
_LIBRARIES = (
    "aiohttp.web asyncio cryptography.x509 git ifaddr uuid urllib.request webbrowser "
    "watchdog.observers zeroconf.asyncio zoneinfo"
)
_real_fcntl, _real_unlink = fcntl.fcntl, os.unlink


def _renameatx_np(source_folder, source, target_folder, target, flags):
    folders = [-100 if folder == -2 else folder for folder in (source_folder, target_folder)]
    return libc.renameat2(folders[0], source, folders[1], target, {2: 2, 4: 1}[flags])


def _fcntl(descriptor, command, *arguments):
    if command == F_FULLFSYNC:
        return os.fsync(descriptor)
    assert command != fcntl.F_SETLEASE, "macOS has no leases"
    return _real_fcntl(descriptor, command, *arguments)


def _unlink(path, *, dir_fd=None):
    try:
        _real_unlink(path, dir_fd=dir_fd)
    except IsADirectoryError:
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM), path) from None


def _fgetattrlist(descriptor, wanted, buffer, size, options):
    assert struct.unpack("HH5I", wanted) == (5, 0, 0x200, 0, 0, 0, 0)
    try:
        created = os.getxattr(descriptor, CREATED)
    except OSError:
        return -1
    ctypes.memmove(buffer, struct.pack("I", 20) + created, size.value)
    return 0


def _fsetattrlist(descriptor, wanted, created, size, options):
    os.setxattr(descriptor, CREATED, created[: size.value])
    return 0


def _fill(buffer, size, data):
    """Answer as libproc does: with the length, and with the data if there is a buffer."""
    if buffer:
        ctypes.memmove(buffer, data := data[:size], len(data))
    return len(data)


def _proc_listpids(kind, of, buffer, size):
    """This session's processes stand for the user's."""
    pids = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            pids += [pid] if os.getsid(pid) == os.getsid(0) else []
    return _fill(buffer, size, struct.pack(f"{len(pids)}i", *pids))


def _proc_pidinfo(pid, flavor, argument, buffer, size):
    try:
        numbers = os.listdir(f"/proc/{pid}/fd")
    except OSError:
        return 0
    return _fill(buffer, size, b"".join(struct.pack("iI", int(n), 1) for n in numbers))


def _proc_pidfdinfo(pid, number, flavor, buffer, size):
    link = Path(f"/proc/{pid}/fd/{number}")
    try:
        status, access = link.stat(), link.lstat().st_mode
    except OSError:
        return 0
    flags = bool(access & stat.S_IRUSR) + 2 * bool(access & stat.S_IWUSR)
    file_info = struct.pack("IIqiI", flags, 0, 0, 1, 0)
    vinfo_stat = struct.pack("IHHQ", status.st_dev, status.st_mode, 1, status.st_ino).ljust(136)
    info = file_info + vinfo_stat + bytes(16)
    assert size >= len(info)
    return _fill(buffer, size, info)


def _never_sync():
    raise AssertionError("macOS's sync(2) may return before the data is written")


def pretend():
    for library in _LIBRARIES.split():
        import_module(library)
    sys.platform = "darwin"
    libc.renameatx_np = _renameatx_np
    libc.fgetattrlist, libc.fsetattrlist = _fgetattrlist, _fsetattrlist
    libc.proc_listpids, libc.proc_pidinfo = _proc_listpids, _proc_pidinfo
    libc.proc_pidfdinfo = _proc_pidfdinfo
    fcntl.F_FULLFSYNC, fcntl.fcntl = F_FULLFSYNC, _fcntl
    os.unlink, os.sync = _unlink, _never_sync
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def pytest_configure():
    """The vault's tests run on a clock of their own, and would outrun a wait on the real one."""
    import_module("vault.capture.reader")._QUIET_NANOSECONDS = 0


pretend()
if __name__ == "__main__":
    from node.cli.main import main

    sys.exit(main())
