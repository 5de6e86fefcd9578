"""Carries out erasures, this node's and other members'.

An erasure names blobs, and where the text is in each. A member reads the text from its own copy,
looks for it in its other versions, commits over the notes concerned and signs a further erasure for
what it found. Once the notes are written out, it removes the bytes: last of all those that it reads
the text from, so that after a crash it can start again. Other threads search and remove.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from protocol.commits import Erased
from protocol.errors import LoremeshError
from vault.folder.erased import ErasedTexts
from vault.forget import choose
from vault.forget.over import as_far_as_merged, commit_over, notes_with, publish_operations
from vault.forget.purge import purge_beside, remove_bytes, remove_recipes
from vault.forget.search import Search, inventory, spellings, texts_in
from vault.history.author import Author
from vault.history.commits import History
from vault.history.edits import Edit
from vault.history.erasures import Stage
from vault.history.export import Export

_LOOK_SECONDS, _SLOW_LOOK_SECONDS, _PATIENCE_SECONDS = 0.05, 2.0, 10.0

Scrub = Callable[[Collection[bytes]], None]  # takes these texts out of the rest of the home
Steps = Iterator[Future[Any] | None]  # work on another thread to wait for, or None to look again


class Erasure(NamedTuple):
    paths: dict[str, int]  # each with how many of its versions go
    present: list[str]  # the notes that still hold the text
    commit: str | None = None


@dataclass(kw_only=True)
class Eraser:
    history: History
    author: Author
    export: Export
    me: str
    scrub: Scrub
    threads: Executor
    remembered: ErasedTexts
    is_in_folder: Callable[[], bool]  # whether the folder has an erased version yet to lose
    wants_quiet: bool = False  # it waits only for transfers to pause
    work: Future[Any] | None = None
    _steps: Steps | None = None
    _search: Search | None = None
    _read: set[int] = field(default_factory=set)  # the erasures whose texts `_search` has
    _missed: list[Erased] = field(default_factory=list)  # to be erased further
    _waiting_since: float | None = None
    _not_before: float = 0.0

    def search_for(self, text: bytes) -> Search:
        """A search to `run` on any thread, and then to give to `erase`."""
        self.export.finish_now()
        return Search(self.history.objects.store, spellings(text))

    def erase(self, search: Search | None, path: str, *, dry_run: bool) -> Erasure:
        """Erase every past version that a search finds or, with none, of a note or folder."""
        history = self.history
        if search:
            found = choose.holding(history, search)
        else:
            found = {blob: Erased(blob) for blob in choose.past_versions(history, path)}
        present = [note.path for note in history.notes.with_blobs(found)]
        new = found.keys() - history.erasures.among(found)
        named = {edit.blob: edit.path for edit in history.versions.with_blobs(new)}
        paths = dict(Counter(named.values()).most_common())
        if dry_run or present or not named:
            return Erasure(paths, present)
        if any(note.path in history.notes.waiting() for note in notes_with(history, found.keys())):
            raise LoremeshError("A note waits for bytes from a member. Try again once it syncs.")
        with history.objects.all_or_nothing(), history.index.transaction():
            self._commit_over(found.keys(), search.texts if search else ())
            commit = self.author.erase([found[b] for b in named if b], None if search else path)
        self._search = self._search or search
        return Erasure(paths, present, commit)

    def notice(self, edits: Iterable[Edit]) -> None:
        """Look at edits whose bytes have come. Their author may have had no text to search for."""
        if self.remembered and not self.author.read_only:
            self._missed += choose.bringing_back(self.history, edits, self.remembered)

    def texts(self) -> Collection[bytes]:
        """What the erasures that are under way cut out."""
        return self._pending_search().texts if self.history.erasures.may_be_pending else ()

    def sendable(self, blobs: Collection[str], theirs: Sequence[str] = ()) -> set[str]:
        """Those of these stored blobs that may go to a peer whose last erasures are `theirs`.

        None may until this node has heard of those too, and none that an erasure will cover.
        """
        history = self.history
        if not all(map(history.graph.seq_of, theirs)):
            return set()
        allowed = set(blobs) - history.erasures.among(blobs)
        if not allowed or not (heard := history.erasures.at(Stage.HEARD)):
            return allowed
        allowed -= choose.unknown_pasts(history, heard)
        self._pending_search().look_at(history.objects, allowed)
        return allowed - self._pending_search().hits().keys()

    def due(self, earliest: float) -> float | None:
        if self._missed:
            return earliest
        return max(self._not_before, earliest) if self.history.erasures.may_be_pending else None

    def is_busy(self, now: float) -> bool:
        """Whether an erasure is under way, and waits for nothing that may take long."""
        since, erasures = self._waiting_since, self.history.erasures
        is_new = bool(erasures.at(Stage.HEARD).keys() - self._read)
        is_patient = since is None or now < since + _PATIENCE_SECONDS
        return bool(self._missed) or (erasures.may_be_pending and (is_new or is_patient))

    def step(self, now: float) -> None:
        """Take the erasures as far as they can go now."""
        if self._missed:
            self._erase_missed()
        if not self.history.erasures.may_be_pending:
            return
        if self.work.done() if self.work else now >= self._not_before:
            steps, work, self._steps, self.work = self._steps, self.work, None, None
            if work:
                work.result()  # after a failure, here or below, it starts again
            steps = steps or self._carry_out()
            for self.work in steps:
                self._steps = steps
                break
            is_waiting = self._steps and not self.work
            self._waiting_since = (self._waiting_since or now) if is_waiting else None
        if now >= self._not_before:
            self._not_before = now + (_LOOK_SECONDS if self.is_busy(now) else _SLOW_LOOK_SECONDS)

    def close(self) -> None:
        if self._search:
            self._search.is_cancelled = True

    def _erase_missed(self) -> None:
        history = self.history
        named = history.erasures.among(each.blob for each in self._missed)
        if missed := [each for each in dict.fromkeys(self._missed) if each.blob not in named]:
            with history.objects.all_or_nothing(), history.index.transaction():
                self.author.erase(missed, None)
        self._missed = []

    def _carry_out(self) -> Steps:
        """It ends early if another erasure comes that needs the bytes, and is begun again."""
        history, erasures = self.history, self.history.erasures
        search = self._pending_search()
        if not search.has_run:
            yield self.threads.submit(search.run)
        tried_at, is_clean = None, False
        while heard := erasures.at(Stage.HEARD):
            if self._pending_search() is not search:
                return
            if tried_at != (history.graph.last_seq(), history.supplied):
                is_clean = self._clean(heard, search)
                tried_at = history.graph.last_seq(), history.supplied
            if is_clean and not self.is_in_folder():
                self._mark()
            else:
                yield None
        yield from self._purge(search)

    def _pending_search(self) -> Search:
        """The search for the texts of all erasures that are not done."""
        erasures, store = self.history.erasures, self.history.objects.store
        unread = {*erasures.at(Stage.HEARD), *erasures.at(Stage.MARKED)} - self._read
        if unread or not self._search:
            self.export.finish_now()
            here = inventory(store, {each.blob for each in erasures.named_by(unread)})
            texts: set[bytes] = set()
            for seq in sorted(unread):
                texts |= (own := texts_in(store, erasures.named_by([seq]), here))
                self.remembered.add(own, self.history.graph.at(seq).id)
            if not self._search or not texts <= set(self._search.texts):
                self._search = Search(
                    store, texts.union(self._search.texts if self._search else ())
                )
            self._read |= unread
        return self._search

    def _clean(self, heard: Mapping[int, str | None], search: Search) -> bool:
        """Commit over all that these erasures cover here, and name it. False if it must wait."""
        history, erasures = self.history, self.history.erasures
        found = choose.covered(history, heard, search, self.me)
        named = {each.blob for each in erasures.named_by(heard)}
        with history.objects.all_or_nothing(), history.index.transaction():
            if not self._commit_over(named | found.keys(), search.texts):
                return False
            saved = history.versions.sizes(found)
            further = [found[blob] for blob in saved.keys() - erasures.among(saved)]
            if further and not self.author.read_only:
                self.author.erase(further, None)
            erasures.name(max(heard), found.values())
        return True

    def _commit_over(self, doomed: Collection[str], texts: Collection[bytes]) -> bool:
        """False if it must wait for a member that can write."""
        history = self.history
        doomed = set(doomed) - history.objects.absent(doomed)
        if self.author.read_only:
            return not any(map(history.heads.has, history.versions.with_blobs(doomed)))
        notes = list(as_far_as_merged(history, notes_with(history, doomed)))
        commit_over(history, self.author, notes, doomed, texts)
        publish_operations(history, self.author, doomed)
        return True

    def _mark(self) -> None:
        """Count the blobs as gone."""
        history, erasures = self.history, self.history.erasures
        heard = erasures.at(Stage.HEARD)
        gone = {each.blob for each in erasures.named_by(heard)}
        with history.objects.all_or_nothing(), history.index.transaction():
            history.objects.missing.give_up(dict.fromkeys(gone, 0) | history.versions.sizes(gone))
            erasures.advance(heard, Stage.MARKED)
            history.merges.forget()
            history.heads.settle({(note.path, "") for note in notes_with(history, gone)})
        history.index.flush()
        history.supplied += 1  # peers may ask again for what was kept back

    def _purge(self, search: Search) -> Steps:
        """Remove the bytes."""
        history, erasures, store = self.history, self.history.erasures, self.history.objects.store
        if marked := erasures.at(Stage.MARKED):
            self.export.finish_now()
            yield self.threads.submit(search.run)  # for what peers sent before they had heard
            erased = erasures.blobs()
            yield self.threads.submit(purge_beside, store, erased, search.texts, self.scrub)
            while self.export.is_relocating() or (self.wants_quiet and store.large.writers):
                yield None
            if erasures.at(Stage.HEARD):
                return
            stray = search.hits().keys() - history.versions.blobs() - set(choose.standing(history))
            history.objects.missing.give_up({name: 0 for name in stray if "." not in name})
            names = set(history.objects.missing.among(erasures.blobs())) | stray
            remove_recipes(store, names)
            yield (removing := self.export.run_alone(partial(remove_bytes, store, names)))
            store.close()  # its reader holds the old packs open
            self.wants_quiet = not removing.result()
            if self.wants_quiet:
                return
            while not history.index.scrub():
                yield None
            erasures.advance(marked, Stage.DONE)
        if not erasures.at(Stage.HEARD):
            erasures.note_done_on([self.me], erasures.last())
            erasures.may_be_pending, self._search, self._read = False, None, set()
            history.supplied += 1  # so that peers hear of it
