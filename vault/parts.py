"""Builds a vault's parts and hands each the others that it needs. Only `Vault` holds them."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from protocol.errors import LoremeshError
from protocol.signing import Identity
from vault.apply.folders import Folders
from vault.apply.inherit import Inheritance
from vault.apply.journal import Journal
from vault.apply.unpack import Unpacker
from vault.apply.write import Applier
from vault.binding import Places, bind
from vault.capture.base import Bases
from vault.capture.commit import Capture
from vault.capture.destructive import Destructive
from vault.capture.facts import Examiner
from vault.capture.late_writes import LateWrites
from vault.capture.preexisting import Preexisting
from vault.capture.privacy import Privacy
from vault.capture.reader import Reader
from vault.capture.renames import Renames
from vault.capture.restored import Restored
from vault.folder.erased import ErasedTexts
from vault.folder.holds import HoldTable
from vault.folder.ignore_file import IgnoreFile
from vault.folder.records import Files
from vault.folder.scan import Scanner
from vault.folder.states import Displaced, States
from vault.folder.trail import Trail
from vault.folder.withheld import Withheld
from vault.forget.eraser import Eraser, Scrub
from vault.guards.accidents import EchoGuard
from vault.guards.copies import PrivateTexts
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Note
from vault.history.export import Export
from vault.store.git import Store
from vault.store.index import Index, is_corruption, remove_index
from vault.store.staging import Objects
from vault.system.threads import Threads


class Parts:
    def __init__(
        self,
        places: Places,
        identity: Identity,
        name: str,
        private: Callable[[], PrivateTexts],
        clock: Callable[[], int],
        obsidian_settings: bool,
        scrub: Scrub,
    ) -> None:
        self.folder = folder = bind(places)
        self.large_files = Threads(3, "large")  # so that no save waits for one

        self.store = store = Store(places.store)
        self.index = index = _open_index(places.index, store)
        self.history = history = History(index, Objects(store, index))
        self.author = Author(history, identity, name, clock)
        self.export = Export(history)

        self.files = files = Files(index)
        self.states = states = States(HoldTable(index))
        self.withheld = Withheld(places.withheld)
        if not self.withheld.ignore and (format_1_rules := index.fact("ignore")):
            self.withheld.keep_ignore([format_1_rules])
        self.ignore_file = IgnoreFile(folder, self.withheld, with_settings=obsidian_settings)
        self.scanner = scanner = Scanner(index, folder, files, states, self.ignore_file)

        echoes, erased = EchoGuard(), ErasedTexts(places.erased)
        self.preexisting = Preexisting(history)
        self.restored = Restored(folder.root, history, self.author, identity.id, self.preexisting)
        self.reader = Reader(folder, states, scanner, store, self.large_files, private, erased)
        self.destructive = Destructive(index, folder, files, states, scanner, self.author)
        trail, renames = Trail(index, clock), Renames(history, folder, files, states)
        examiner = Examiner(
            history=history,
            folder=folder,
            files=files,
            states=states,
            preexisting=self.preexisting,
            renames=renames,
            bases=Bases(folder.root, trail, history.objects, self.author),
            privacy=Privacy(history.objects, private),
            echoes=echoes,
            erased=erased,
            author=self.author,
        )
        self.capture = Capture(
            history=history,
            author=self.author,
            files=files,
            states=states,
            reader=self.reader,
            renames=renames,
            examiner=examiner,
            destructive=self.destructive,
            preexisting=self.preexisting,
        )

        self.folders = Folders(history, self.author, folder, files)
        self.journal = Journal(index, folder, files, states, trail)
        self.late_writes = LateWrites(folder, states, self.capture, self.journal)
        self.unpacker = Unpacker(history.objects, history.notes, self.journal, self.large_files)
        self.applier = Applier(
            history=history,
            folder=folder,
            files=files,
            states=states,
            scanner=scanner,
            journal=self.journal,
            unpacker=self.unpacker,
            echoes=echoes,
            inheritance=Inheritance(history, folder),
        )
        self.eraser = Eraser(
            history=history,
            author=self.author,
            export=self.export,
            me=identity.id,
            scrub=scrub,
            threads=self.large_files,
            remembered=erased,
            is_in_folder=self._has_erased_files,
        )

    def _has_erased_files(self) -> bool:
        """Whether a file that is not held, or a displaced one, is an erased version or its merge.

        A save made from a merge needs the heads' bytes, to record what it did to their lines.
        """
        erased, displaced = self.history.erasures.blobs(), self.states.in_phase(Displaced)
        edits = self.history.versions.with_blobs(erased)
        ids = {edit.id for edit in edits}

        def is_erased(note: Note) -> bool:
            return note.blob in erased or not ids.isdisjoint(note.heads)

        spellings = [name for name, each in displaced.items() if is_erased(each.file.note)]
        there = filter(None, map(self.files.get, {edit.path for edit in edits}))
        files = [*self.files.with_blobs(erased), *(f for f in there if is_erased(f.note))]
        spellings += (f.spelling for f in files if not self.scanner.ignore.file(f.note.path))
        return any(spelling not in self.states.holds for spelling in spellings)

    def close(self) -> None:
        self.eraser.close()
        self.large_files.shutdown(cancel_futures=True)
        self.export.close()
        self.store.close()
        self.index.close()


def _open_index(path: Path, store: Store) -> Index:
    try:
        return Index(path)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            cause = "the disk is full" if store.room() <= 0 else error
            raise LoremeshError(f"The vault's index cannot be opened: {cause}") from error
        remove_index(path)
        return Index(path)
