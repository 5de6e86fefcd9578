"""Lists the files that programs have open on macOS, as its <sys/proc_info.h> lays them out."""

import ctypes
import os
import struct
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from vault.system.libc import libc

_ALL_PIDS = _LIST_DESCRIPTORS = _VNODE_TYPE = _VNODE_INFO = 1
_WRITES, _ONLY_WATCHES = 0x2, 0x8000  # FWRITE and O_EVTONLY
_PID = struct.Struct("=i")
_DESCRIPTOR = struct.Struct("=iI")  # proc_fdinfo: its number and type
_VNODE = struct.Struct("=I20xI4xQ136x")  # vnode_fdinfo: the flags, device and inode
_SPARE_ENTRIES = 64  # more may be opened between the call that counts and the one that lists


class OpenFile(NamedTuple):
    pid: int
    descriptor: int
    device: int
    inode: int
    is_written: bool

    def is_of(self, status: os.stat_result) -> bool:
        return (self.device, self.inode) == (status.st_dev & 0xFFFFFFFF, status.st_ino)


def open_files() -> Iterator[OpenFile]:
    """Those of this user's programs. macOS tells nothing of another user's."""
    info = ctypes.create_string_buffer(_VNODE.size)
    for (pid,) in _listing(partial(libc.proc_listpids, _ALL_PIDS, 0), _PID):
        call = partial(libc.proc_pidinfo, pid, _LIST_DESCRIPTORS, ctypes.c_uint64(0))
        for number, kind in _listing(call, _DESCRIPTOR):
            is_file = kind == _VNODE_TYPE
            if is_file and libc.proc_pidfdinfo(pid, number, _VNODE_INFO, info, len(info)) > 0:
                flags, device, inode = _VNODE.unpack(info.raw)
                if not flags & _ONLY_WATCHES:
                    yield OpenFile(pid, number, device, inode, bool(flags & _WRITES))


def _listing(call: Callable[..., int], entry: struct.Struct) -> list[tuple[int, ...]]:
    """The entries that a call fills in. Given no buffer, it says how many bytes they take."""
    if (size := call(None, 0)) <= 0:
        return []
    buffer = ctypes.create_string_buffer(size + _SPARE_ENTRIES * entry.size)
    filled = max(call(buffer, len(buffer)), 0)
    return list(entry.iter_unpack(buffer.raw[:filled]))
