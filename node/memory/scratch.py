"""The small files in .tmp/. Each can be made again, so it gets no backup and no flush."""

import os
from contextlib import suppress
from pathlib import Path

from node.memory.rewrite import RefusedError, inside, read_plain


def read_scratch(workspace: Path, name: str) -> bytes:
    with suppress(OSError, RefusedError):
        return read_plain(workspace / name) or b""
    return b""


def write_scratch(workspace: Path, name: str, data: bytes) -> bool:
    """False if the file holds these bytes already."""
    if read_scratch(workspace, name) == data:
        return False
    path = inside(workspace, name)
    path.parent.mkdir(exist_ok=True)
    spare = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        with open(spare, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
        spare.replace(path)
    finally:
        spare.unlink(missing_ok=True)
    return True
