"""Commits what a program writes into a file after a peer's version has displaced it.

A writer that opened a file just before we replaced it goes on writing into the displaced one, so
that is kept for a while and looked at again.
"""

import errno
import os
from itertools import islice
from typing import Protocol

from msgspec.structs import replace

from vault.capture.commit import Capture
from vault.capture.content import ChangingError, read_content
from vault.capture.decide import Facts, Unchanged, Wait, decide
from vault.capture.facts import Save
from vault.capture.storing import Unstored, store_large
from vault.folder.holds import Hold
from vault.folder.records import File
from vault.folder.states import Displaced, States
from vault.folder.tree import Folder, Stamp
from vault.system.exchange import add_later_writes
from vault.system.openers import Openers, has_writer

_SOON_SECONDS, _LOOK_SECONDS, _SLOW_LOOK_SECONDS = 0.005, 1.0, 2.0
_LOOKS_AT_ONCE = 20  # a save must not wait behind a thousand looks
_KEPT_SECONDS, _KEPT_BLIND_SECONDS = 1.0, 60.0  # longer where not every writer can be seen
_OPEN_WRITER_SECONDS = 10


class Journal(Protocol):
    """Keeps displaced files over a restart."""

    def written_late(self, file: File) -> None: ...
    def drop(self, spellings: list[str]) -> None: ...


class LateWrites:
    def __init__(self, folder: Folder, states: States, capture: Capture, journal: Journal) -> None:
        self._folder, self._states = folder, states
        self._capture, self._journal = capture, journal

    def look_soon(self) -> None:
        for spelling, displaced in list(self._states.in_phase(Displaced).items()):
            self._states.enter(spelling, displaced)

    def step(self) -> None:
        """Look at a few displaced files, and drop those that nothing writes to."""
        finished, openers = [], Openers()
        for spelling, displaced in islice(self._states.ripe(Displaced), _LOOKS_AT_ONCE):
            age = self._states.now - displaced.since
            try:
                pause = self._look(spelling, displaced, age, openers)
            except ChangingError:
                pause = _SOON_SECONDS
            if pause is None:
                finished.append(spelling)
            self._states.enter(spelling, self._states.in_phase(Displaced)[spelling], pause or 0)
        if finished:
            self._journal.drop(finished)

    def _look(
        self, spelling: str, displaced: Displaced, age: float, openers: Openers
    ) -> float | None:
        """Commit what was written to it. Returns when to look again, or None to drop it."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        location = f"{self._folder.root}/{spelling}"
        try:
            descriptor = os.open(location, flags)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ELOOP, errno.EACCES):
                raise  # such as too many open files, which says nothing about this one
            return None
        try:
            is_more_to_come = add_later_writes(location)
            writing, stamp = has_writer(descriptor), Stamp.of(os.fstat(descriptor))
            # A program that is saving is done in a moment, and its next save builds on this one.
            pause = min(max(age, _SOON_SECONDS), _SLOW_LOOK_SECONDS) if writing else _LOOK_SECONDS
            if displaced.file.certain and stamp.is_renamed(displaced.file.stamp):
                kept_for = _KEPT_BLIND_SECONDS if writing is None else _KEPT_SECONDS
                is_kept = age < kept_for or writing or is_more_to_come
                return pause if is_kept or openers.write_to(descriptor) else None
            hold = self._states.holds.get(spelling)
            if hold and hold.stamp == stamp:
                return _SLOW_LOOK_SECONDS
            if not writing or age >= _OPEN_WRITER_SECONDS:
                self._capture_write(spelling, displaced, descriptor, stamp)
            return pause
        finally:
            os.close(descriptor)

    def _capture_write(
        self, spelling: str, displaced: Displaced, descriptor: int, stamp: Stamp
    ) -> None:
        """Commit it on top of what the displaced file came from, to merge like any other edit."""
        capture, base = self._capture, displaced.file.note
        capture.examiner.privacy.start_batch()
        content = read_content(descriptor, stamp, capture.examiner.privacy.private().lines)
        facts = Facts(
            known_as=base if content.blob == base.blob else None,
            is_unstored=capture.examiner.is_unstored(content),
        )
        facts = capture.examiner.with_guards(facts, spelling, base.path, content, base)
        decision = decide(facts)
        if isinstance(decision, Hold):
            reason = f"It was saved as {base.path} just as a peer's edit came. {decision.reason}"
            self._states.hold(spelling, facts.held or replace(decision, kind="late", reason=reason))
            return
        if decision == Wait("stored"):
            large = capture.history.objects.store.large
            store_large(large, [Unstored(descriptor, content, base.blob)])
            if not large.has(content.blob):
                raise ChangingError
        with capture.history.index.transaction():
            if isinstance(decision, Unchanged):
                file = File(spelling, stamp, base, content.certain)
            else:
                save = Save(spelling, content, base, capture.examiner.bases.of(content, base))
                [file] = capture.commit([save])
            self._journal.written_late(file)
            self._states.clear(spelling)
        self._states.enter(spelling, replace(displaced, file=file))
