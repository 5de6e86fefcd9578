"""The one way that Loremesh changes a workspace, for tools, repairs and maintenance alike.

Every change is confined to the workspace, serialised across processes, backed up, atomic and
audited. Names are relative to the workspace; `actor` says who asked, such as "maintenance".
"""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

from node.home import Home
from node.memory.workspace.inventory import is_private, private_files
from node.memory.workspace.layout import TASKS
from node.memory.workspace.locks import lock_folder, write_lock
from node.memory.workspace.reading import inside, read_or_empty, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.audit import Audit, content_hash
from node.memory.write.backups import Backup, Backups
from node.memory.write.fingerprints import Fingerprints
from node.memory.write.losses import Losses
from node.memory.write.rewrite import Change, rewrite
from protocol.formats.text import join_lines, split_lines
from vault.system.durable import flush_all
from vault.system.rename import move_new

BULK_FILES = 500


class Writer:
    def __init__(self, home: Home, workspace: Path) -> None:
        self.workspace = workspace
        self.audit = Audit(home)
        self.backups = Backups(home)
        self._fingerprints = Fingerprints(home)
        self.home = home

    def edit(
        self,
        name: str,
        change: Change,
        *,
        actor: str,
        keep_mtime: bool = False,
        mode: int = 0o666,
    ) -> bool:
        """Replace the file's bytes with `change(bytes)`; None stands for no file on either side.

        `change` may run more than once and must not call the writer. `mode` is for a new file,
        less the umask. Returns whether anything changed; if not, nothing is logged.
        """
        with self.audit.recording(actor, "write", name) as entry, self._holding(name) as path:
            keep = partial(self._keep, name)
            old, new = rewrite(path, change, keep, keep_mtime=keep_mtime, mode=mode)
            entry.previous_hash, entry.hash = content_hash(old), content_hash(new)
            if new == old:
                entry.operation = ""
            elif new is None:
                entry.operation = "delete"
            elif is_private(name):
                # The agent may overwrite this by other means before the next snapshot.
                with suppress(RefusedError):
                    keep(new)
            return new != old

    def edit_lines(self, name: str, change: Callable[[list[str]], None], *, actor: str) -> bool:
        """Let `change` splice an existing text file. The file keeps its age."""

        def changed(data: bytes | None) -> bytes | None:
            if data is None or b"\0" in data:
                return data
            lines = split_lines(data)
            change(lines)
            return join_lines(lines)

        # A look first, so that with nothing to do no lock is taken and a symlink is no error.
        current = read_plain(os.path.realpath(self.workspace / name))
        return changed(current) != current and self.edit(
            name, changed, actor=actor, keep_mtime=True
        )

    def create(self, name: str, data: bytes, *, actor: str, mode: int = 0o666) -> bool:
        """Make the file and its folders. False, with nothing changed, if it exists."""
        return self.edit(name, lambda old: data if old is None else old, actor=actor, mode=mode)

    def delete(self, name: str, *, actor: str) -> bool:
        return self.edit(name, lambda _: None, actor=actor)

    def move(self, name: str, target: str, *, actor: str) -> None:
        """Rename, making the target's folders. Raises FileExistsError rather than overwrite.

        It is not flushed: after a power cut the file is whole under one name or the other.
        """
        with self.audit.recording(actor, "move", name) as entry, self._holding(name) as path:
            destination = inside(self.workspace, target)
            data = read_plain(path)
            entry.target, entry.hash = target, content_hash(data)
            if data is not None:
                self._keep(name, data)
            destination.parent.mkdir(parents=True, exist_ok=True)
            move_new(str(path), str(destination))

    def restore(self, backup: Backup) -> bool:
        data = Path(backup.path).read_bytes()
        if changed := self.edit(backup.file, lambda _: data, actor="restore"):
            Losses(self.home, self.workspace).replaced_on_purpose([backup.file])
        return changed

    def keep(self, name: str, data: bytes) -> None:
        """Back up a file from outside the workspace, under a name that starts with @."""
        with write_lock(self.home):
            self._keep(name, data)

    def snapshot(self, actor: str = "maintenance") -> list[str]:
        """Back up the private files that changed by other means, note losses, and prune backups."""
        names = {name for name, _ in private_files(self.workspace, archive=False)}
        lost = Losses(self.home, self.workspace).note()
        saved = self.back_up(names, actor)
        with write_lock(self.home):
            self.backups.prune(names, lost)
        return saved

    def back_up(self, names: Collection[str], actor: str) -> list[str]:
        """Back up the files, and return those that differed from their newest backup."""
        saved, in_bulk = [], len(names) > BULK_FILES
        for name in sorted(names):
            with write_lock(self.home):
                data = read_or_empty(os.path.realpath(self.workspace / name))
                if data and self._keep(name, data, in_bulk):
                    with self.audit.recording(actor, "snapshot", name) as entry:
                        entry.hash = content_hash(data)
                    saved.append(name)
        if saved and in_bulk:
            flush_all([self.backups.folder, *self.backups.folder.rglob("*")])
        return saved

    @contextmanager
    def _holding(self, name: str) -> Iterator[Path]:
        path = inside(self.workspace, name)
        theirs: AbstractContextManager[None] = nullcontext()
        if name == TASKS:
            theirs = lock_folder(path.with_name(f"{path.name}.lk"))
        with write_lock(self.home), theirs:
            yield path

    def _keep(self, name: str, data: bytes, in_bulk: bool = False) -> bool:
        try:
            saved = self.backups.save(name, data, in_bulk=in_bulk)
            if data and is_private(name):
                self._fingerprints.held_until_now([self._fingerprints.add(data)])
        except OSError as error:
            raise RefusedError(
                "backup", f"{name} could not be backed up, so it was not changed: {error}"
            ) from error
        return saved
