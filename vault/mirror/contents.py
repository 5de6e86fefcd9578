"""What a branch of the mirror holds, as the last commit of each push says in its message.

So any member can go on from the branch's head alone:

    Loremesh-Mesh: 5f0c…
    Loremesh-Holds: 91ab… 0c7e…
    Loremesh-Erasures: 3be0…
    Left-Out: ["video/talk.mp4","77d1…",180000000]
"""

import re
from typing import NamedTuple

import msgspec

from vault.vault import Version

_BY_A_NODE = re.compile(r"[0-9a-f]{32}@loremesh")
_SNAPSHOT_ADDRESS = "merge@loremesh"


class Contents(NamedTuple):
    mesh: str | None  # None on a branch of the store's own commits, as format 1 pushed them
    holds: tuple[str, ...] = ()  # commits of the vault, which stand for all those before them
    left_out: tuple[Version, ...] = ()  # files that the host refused
    erasures: tuple[str, ...] = ()  # those made before the branch's first commit

    def trailers(self) -> str:
        lines = [f"Loremesh-Mesh: {self.mesh}", f"Loremesh-Holds: {' '.join(self.holds)}"]
        if self.erasures:
            lines.append(f"Loremesh-Erasures: {' '.join(self.erasures)}")
        lines += (f"Left-Out: {msgspec.json.encode(file).decode()}" for file in self.left_out)
        return "\n".join(lines)


class Commit(NamedTuple):
    """A commit on the remote."""

    id: str
    tree: str
    parents: list[str]
    address: str  # its committer's
    message: str

    @property
    def is_by_a_node(self) -> bool:
        return bool(_BY_A_NODE.fullmatch(self.address)) or self.address == _SNAPSHOT_ADDRESS

    def stated_contents(self) -> Contents | None:
        def values(key: str) -> list[str]:
            return re.findall(rf"\n{key}: ([^\n]*)", self.message)

        if not (self.is_by_a_node and (meshes := values("Loremesh-Mesh"))):
            return None
        try:
            left_out = [msgspec.json.decode(line, type=Version) for line in values("Left-Out")]
        except msgspec.DecodeError:
            return None
        holds = " ".join(values("Loremesh-Holds")).split()
        erasures = " ".join(values("Loremesh-Erasures")).split()
        return Contents(meshes[0], tuple(holds), tuple(left_out), tuple(erasures))


def contents_of(commit: Commit, recent: dict[str, Commit]) -> Contents:
    """What a node's commit holds. Format 1 pushed the edits themselves, or a snapshot of some."""
    if stated := commit.stated_contents():
        return stated
    ids = commit.parents if commit.address == _SNAPSHOT_ADDRESS else [commit.id]
    edits = (i for i in ids if i not in recent or _BY_A_NODE.fullmatch(recent[i].address))
    return Contents(None, tuple(edits))
