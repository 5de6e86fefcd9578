"""One vault: its store, index and folder, stepped from one thread.

A step reads what changed and commits it, and only then writes out what peers sent.
"""

import sqlite3
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from protocol.commits import Commit
from protocol.signing import Identity
from vault.apply.journal import Swaps
from vault.apply.write import WriteOut
from vault.binding import Places, bind
from vault.capture.commit import Intake
from vault.capture.destructive import Doubts
from vault.capture.preexisting import Adoption
from vault.capture.private_copies import Copies
from vault.capture.reader import Reader
from vault.folder.records import Files, Holds
from vault.folder.scan import Survey
from vault.history.author import Author
from vault.history.commits import History
from vault.history.export import Checkpoints
from vault.store.git import Store
from vault.store.index import Index, is_corruption, remove_index
from vault.store.staging import Objects


class Vault:
    def __init__(
        self,
        places: Places,
        identity: Identity,
        name: str,
        private_blobs: Callable[[], Container[str]] = frozenset,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        self.folder, self.store = bind(places), Store(places.store)
        self.index = index = _open_index(places.index)
        self.history = history = History(index, Objects(self.store, index))
        self.author = Author(history, identity, name, clock)
        self.files, self.holds = Files(index), Holds(index)
        self.adoption = Adoption(index, history.heads)
        self.survey = Survey(index, self.folder, self.files, self.holds)
        self.reader = Reader(self.folder, self.survey, self.store)
        disk = (self.folder, self.files, self.holds, self.survey)
        self.doubts = Doubts(*disk)
        guards = (self.adoption, self.doubts, Copies(index), private_blobs)
        self.intake = Intake(history, self.author, *disk, self.reader, *guards)
        self.swaps = Swaps(index, self.folder, self.files, self.intake)
        self.write_out = WriteOut(history, *disk, self.swaps, self.intake.echoes)
        self.checkpoints = Checkpoints(history)
        self._hints: dict[str, None] = {}
        self._needs_recovery = True
        self._seq = -1

    def open(self) -> None:
        """Raises StoreError if the store is damaged."""
        history, is_new = self.history, not self.history.graph.last_seq()
        history.restage_trees()
        with self.index.transaction():
            main = self.store.main()
            if main and is_new:
                history.accept(history.stored_commits([main], own=True), lambda node: True, None)
                self.adoption.begin("rebuild")
            if (request := self.store.path / "adopt").exists() and history.graph.last_seq():
                self.files.forget_all()
                self.adoption.begin("join")
            for tip in history.graph.tips():
                history.objects.read_many([tip.id, tip.tree])
        for tip in history.graph.tips()[:1]:
            history.trees.warm(tip.tree, history.objects.read_many)
        self.index.flush()
        request.unlink(missing_ok=True)

    def close(self) -> None:
        self.write_out.abandon()
        for part in (self.reader, self.checkpoints, self.store, self.index):
            part.close()

    def hint(self, spellings: Iterable[str]) -> None:
        """These may have changed; "" is the whole vault."""
        self._hints.update(dict.fromkeys(spellings))

    def peer_was_heard(self) -> None:
        """We have all that a peer has, so the files found here can be compared with it."""
        if self.adoption.awaits_peer:
            self.adoption.begin(self.adoption.mode)
            self.hint([""])

    @contextmanager
    def changing_holds(self) -> Iterator[None]:
        """A transaction outside a step. If it fails, what is in memory must go back as well."""
        try:
            with self.index.transaction():
                yield
        except BaseException:
            self.intake.released.clear()
            self.holds.reload()
            self._needs_recovery = True
            raise
        self.hint(self.holds.of_kind("unsyncable"))  # some wait for a held deletion

    def step(self, now: float, announce: Callable[[list[Commit]], None]) -> None:
        try:
            with self.folder.opened():
                self._survey(now)
                self.intake.step(now)
                self.swaps.look(now)
                self.announce(announce)
                self.write_out.step(now)
                self.index.flush()
        except BaseException:
            self.author.unannounced.clear()  # peers learn of those that stand from our tips
            self._needs_recovery = True
            raise
        adoption = self.adoption
        if adoption.mode and not adoption.awaits_peer and self.intake.due(now) is None:
            adoption.end_but_for(self.holds.all)
        self.keep_store_current(now)

    def announce(self, announce: Callable[[list[Commit]], None]) -> None:
        if commits := self.author.unannounced:
            self.author.unannounced = []
            announce(commits)
            self.index.flush()  # while the commits travel

    def keep_store_current(self, now: float) -> None:
        if (seq := self.history.graph.last_seq()) != self._seq:
            self._seq = seq
            self.checkpoints.note_commit(now)
        self.checkpoints.step(now)

    def due(self, now: float) -> float | None:
        """When the next step has work to do."""
        later = [*self.survey.rechecks.values(), *self.survey.slowed.values()]
        times = [self.busy_until(now), self.swaps.due(), self.checkpoints.due(now), *later]
        return min((at for at in times if at is not None), default=None)

    def busy_until(self, now: float, *, with_open_files: bool = True) -> float | None:
        """None once all that was seen is committed or held, and all that can be is written."""
        if (
            self._hints
            or self._needs_recovery
            or self.survey.newly_missing
            or self.swaps.is_looking
        ):
            return now
        times = (
            self.doubts.due(now),
            self.reader.due(now, with_open_files=with_open_files),
            self.write_out.due(now),
        )
        return min((at for at in times if at is not None), default=None)

    def _survey(self, now: float) -> None:
        if self._needs_recovery:
            self.holds.reload()
            self.write_out.abandon()
            self.swaps.recover(now)
            self.survey.missing.clear()
            self._needs_recovery = False
            self.hint([""])
        if self.survey.reload_ignore():
            self.hint([""])
        hints, self._hints = self._hints, {}
        with self.index.transaction():
            if "" in hints:
                self.files.unblock()
            self.survey.look([""] if "" in hints else hints)
            self.survey.look_again(now)


def _open_index(path: Path) -> Index:
    try:
        return Index(path)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
        remove_index(path)
        return Index(path)
