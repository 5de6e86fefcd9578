"""The vault in a few numbers."""

import msgspec

from vault.vault import Vault


class Summary(msgspec.Struct, frozen=True):
    path: str
    files: int = 0
    tree: str | None = None
    conflicts: int = 0
    held: int = 0
    pending: int = 0  # files waiting to be read or written
    commits: int = 0
    awaits_peer: bool = False
    paused: str | None = None
    watch_trouble: str | None = None


def summarise(vault: Vault) -> Summary:
    reading = len(vault.survey.changed) + len(vault.reader.large) + len(vault.doubts.waiting)
    return Summary(
        path=str(vault.folder.root),
        files=vault.index.value("SELECT count(*) FROM notes WHERE blob NOT NULL"),
        tree=vault.checkpoints.tree(),
        conflicts=vault.index.value("SELECT sum(conflicts) FROM notes WHERE conflicts > 0") or 0,
        held=len(vault.holds.all),
        pending=reading + vault.files.count_due() + len(vault.write_out.extracting),
        commits=vault.history.graph.last_seq(),
        awaits_peer=vault.adoption.awaits_peer,
    )
