"""Makes changes that destroy something wait until their burst ends, and holds a mass of them.

An editor may delete or empty a file on the way to saving it, and a script does so in bursts.
"""

import posixpath

import msgspec
from msgspec.structs import replace

from protocol.paths import normal
from vault.capture.reader import Read
from vault.folder.holds import Hold, read_only
from vault.folder.records import File, Files
from vault.folder.scan import Scanner
from vault.folder.states import Gone, Risky, States
from vault.folder.tree import Folder, Stamp
from vault.guards.accidents import Harm, MassGuard, Run, extend_run
from vault.history.author import Author
from vault.store.index import Index

_DELETION_SECONDS, _REWRITE_SECONDS, _LONGEST_BURST_SECONDS = 0.6, 0.1, 10.0
_RETRY_SECONDS = 0.02


def mass_hold(what: str, stamp: Stamp | None = None, blob: str | None = None) -> Hold:
    return Hold("mass", f"It is one of many files {what} in a short time.", stamp, blob)


class Destructive:
    def __init__(
        self,
        index: Index,
        folder: Folder,
        files: Files,
        states: States,
        scanner: Scanner,
        author: Author,
    ) -> None:
        self._folder, self._files, self._states, self._scanner = folder, files, states, scanner
        self._index, self._author = index, author
        self._mass = MassGuard()
        self._latest = 0.0  # when the burst last grew

    def count(self) -> int:
        return len(self._waiting())

    def is_due(self) -> bool:
        return self._states.any_ripe(Gone) or self._states.any_ripe(Risky)

    def start_anew(self) -> None:
        """Stop counting earlier changes, as a person has reviewed them."""
        self._mass.reset()
        self._index.set_fact("run", None)

    def add(self, read: Read, harm: Harm) -> None:
        """Make a file's new content wait. Its bytes are not kept, but read again if it may go."""
        since = read.unread.waiting_since(self._states.now)
        self._latest = self._states.now
        self._states.enter(
            read.spelling, Risky(read.unread, read.content.stamp, read.content.blob, harm, since)
        )

    def step(self) -> list[File]:
        """Once a burst is over, hold it or let it go. Returns the files to commit as deleted."""
        states = self._states
        ripe: list[tuple[str, Gone | Risky]] = [*states.ripe(Gone), *states.ripe(Risky)]
        self._latest = max([self._latest, *(phase.since for _, phase in ripe)])
        is_over = any(self._wait_left(phase) <= 0 for _, phase in ripe)
        for spelling, phase in ripe:
            states.enter(spelling, phase, max(self._wait_left(phase), _RETRY_SECONDS))
        if not is_over:
            return []
        burst = self._burst()
        if self._author.read_only:  # only deletions get here, as `decide` holds the rest
            for spelling, phase in burst.items():
                states.enter(spelling, phase, after=None)
                states.hold(spelling, read_only())
            return []
        harmful = {s: phase for s, phase in burst.items() if self._is_harmful(s, phase)}
        if harmful and self._is_mass(harmful):
            for spelling, phase in harmful.items():
                self._hold(spelling, phase)
                del burst[spelling]
        return self._let_go(burst)

    def _waiting(self) -> dict[str, Gone | Risky]:
        states = self._states
        gone = {s: phase for s, phase in states.in_phase(Gone).items() if states.has_deadline(s)}
        return {**gone, **states.in_phase(Risky)}

    def _wait_left(self, phase: Gone | Risky) -> float:
        end = min(self._latest + _patience(phase), phase.since + _LONGEST_BURST_SECONDS)
        return end - self._states.now

    def _burst(self) -> dict[str, Gone | Risky]:
        """The changes that have waited long enough, and still stand."""
        self._folder.require_marker()
        now = self._states.now
        waited = {s: p for s, p in self._waiting().items() if now >= p.since + _patience(p)}
        # Before the look, which gives a file that waits for a deletion its inode again.
        unread_inodes = {unread.inode for unread in self._states.unread()}
        self._scanner.look(s for s, phase in waited.items() if isinstance(phase, Gone))
        return {
            spelling: phase
            for spelling, phase in waited.items()
            if self._states.phase(spelling) is phase
            # A file that is still being read may turn out to be this one, renamed.
            and not (isinstance(phase, Gone) and phase.file.stamp.inode in unread_inodes)
        }

    def _is_harmful(self, spelling: str, phase: Gone | Risky) -> bool:
        if isinstance(phase, Risky):
            return bool(self._files.get(normal(spelling)))
        return not self._states.is_released(spelling, None) and not self._has_a_copy(phase.file)

    def _has_a_copy(self, file: File) -> bool:
        """Whether another folder has its name and bytes, as when it was moved by copying."""
        name, gone = posixpath.basename(file.note.path), self._states.in_phase(Gone)
        return any(
            posixpath.basename(copy.note.path) == name and copy.spelling not in gone
            for copy in self._files.with_blob(file.note.blob)
        )

    def _is_mass(self, harmful: dict[str, Gone | Risky]) -> bool:
        """Count these changes, and say whether they make a mass within a minute or a day."""
        harms = {s: "emptied" if isinstance(p, Gone) else p.harm for s, p in harmful.items()}
        if not (counted := [spelling for spelling, harm in harms.items() if harm != "reworded"]):
            return False
        held, files = set(self._states.all_held_as("mass")), self._files.count()
        if self._mass.is_mass(counted, files, held, self._states.now):
            return True
        wiped = (self._files.get(normal(s)) for s, harm in harms.items() if harm == "emptied")
        if not (changed := [file.stamp.changed for file in wiped if file]):
            return False
        run = msgspec.json.decode(self._index.fact("run") or "[]", type=Run)
        run, is_mass = extend_run(run, changed, files - len(held), self._author.clock())
        self._index.set_fact("run", msgspec.json.encode(run))
        return is_mass

    def _hold(self, spelling: str, phase: Gone | Risky) -> None:
        if isinstance(phase, Gone):
            self._states.enter(spelling, phase, after=None)
            self._states.hold(spelling, mass_hold("deleted"))
        else:
            self._states.leave(spelling)
            self._states.hold(spelling, mass_hold(phase.harm, phase.stamp, phase.blob))

    def _let_go(self, burst: dict[str, Gone | Risky]) -> list[File]:
        deleted = []
        for spelling, phase in burst.items():
            if isinstance(phase, Gone):
                self._states.clear(spelling)
                deleted.append(phase.file)
            else:
                self._states.enter(spelling, replace(phase.unread, cleared=phase.harm))
        self._mass.deleted([file.spelling for file in deleted])
        return deleted


def _patience(phase: Gone | Risky) -> float:
    may_be_half_done = isinstance(phase, Gone) or phase.harm in ("emptied", "replaced")
    return _DELETION_SECONDS if may_be_half_done else _REWRITE_SECONDS
