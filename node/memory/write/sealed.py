"""A workspace as one encrypted file: a gzipped tar inside age, with a passphrase.

Both are standard, so `age --decrypt FILE | tar xz` opens it without Loremesh.
"""

import io
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pyrage import DecryptError, passphrase

from protocol.errors import LoremeshError
from protocol.workspace_limits import EXPORT_BYTES, EXPORT_FILES, PRIVATE_FILE_BYTES

MOST_SEALED_BYTES = 2 * EXPORT_BYTES  # with room for the headers of tar and age
_AGE = b"age-encryption.org/v1\n"
_STAYS = "not to be archived"  # a pax comment, which every tar ignores


class Member(NamedTuple):
    name: str  # relative to the workspace
    data: bytes
    mode: int
    modified: float
    stays: bool = False  # a daily file that its owner has not agreed to archive


def is_sealed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_AGE)) == _AGE


def seal(members: Iterable[Member], secret: str) -> bytes:
    return bytes(passphrase.encrypt(pack(members), secret))


def unseal(sealed: bytes, secret: str) -> list[Member]:
    """The archive's files. All of it is authenticated and read before any is returned."""
    try:
        return unpack(passphrase.decrypt(sealed, secret))
    except DecryptError as error:
        cause = " ".join(str(error).split())
        raise LoremeshError(f"The passphrase is wrong, or the file is damaged ({cause}).") from None


def pack(members: Iterable[Member]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3) as tar:
        for member in members:
            entry = tarfile.TarInfo(member.name)
            entry.size, entry.mode = len(member.data), member.mode
            entry.mtime = int(member.modified)
            entry.pax_headers = {"comment": _STAYS} if member.stays else {}
            tar.addfile(entry, io.BytesIO(member.data))
    return packed.getvalue()


def unpack(packed: bytes) -> list[Member]:
    """Read plain files into memory. Nothing is extracted, so tar's names and links do nothing."""
    try:
        with tarfile.open(fileobj=io.BytesIO(packed), mode="r:gz") as tar:
            return list(_members(tar))
    except (tarfile.TarError, zlib.error, EOFError, OSError):
        raise LoremeshError("It opens, but does not hold an exported workspace.") from None


def _members(tar: tarfile.TarFile) -> Iterator[Member]:
    size = 0
    for count, entry in enumerate(tar, 1):
        size += entry.size
        if count > EXPORT_FILES or size > EXPORT_BYTES or entry.size > PRIVATE_FILE_BYTES:
            raise LoremeshError("It holds more than an export can.")
        if entry.isreg() and (file := tar.extractfile(entry)):
            name, stays = entry.name.removeprefix("./"), entry.pax_headers.get("comment") == _STAYS
            yield Member(name, file.read(), entry.mode, entry.mtime, stays)
        elif not entry.isdir():
            raise LoremeshError(f"It holds {entry.name!r}, which is not a plain file.")
