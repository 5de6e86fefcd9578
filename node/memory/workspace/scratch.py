"""The small files in .tmp/. Each can be made again, so it gets no backup."""

from pathlib import Path

from node.memory.workspace.reading import inside, read_or_empty
from vault.system.durable import write_file


def read_scratch(workspace: Path, name: str) -> bytes:
    return read_or_empty(workspace / name)


def write_scratch(workspace: Path, name: str, data: bytes) -> bool:
    """Write the file. Returns False if it holds these bytes already."""
    if read_scratch(workspace, name) == data:
        return False
    path = inside(workspace, name)
    path.parent.mkdir(exist_ok=True)
    write_file(path, data)
    return True
