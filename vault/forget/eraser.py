"""Carries out erasures, this node's and other members', on the vault's thread.

An erasure names blobs, and where the text is in each. A member reads the text from its own copy,
looks for it in its other versions, commits over the notes concerned and signs a further erasure for
what it found. Once the notes are written out, it removes the bytes: last of all those that it reads
the text from, so that after a crash it can start again.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from protocol.commits import Erased
from protocol.errors import LoremeshError
from vault.forget import choose
from vault.forget.over import commit_over, notes_with
from vault.forget.purge import purge, purge_earlier
from vault.forget.search import Search, inventory, spellings, texts_in
from vault.history.author import Author
from vault.history.commits import History
from vault.history.erasures import Stage
from vault.history.export import Export

_LOOK_SECONDS, _SLOW_LOOK_SECONDS, _PATIENCE_SECONDS = 0.05, 2.0, 10.0

Scrub = Callable[[Collection[bytes]], None]  # takes these texts out of the rest of the home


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
    is_in_folder: Callable[[], bool]  # whether the folder is about to lose an erased version
    wants_quiet: bool = False  # it waits only for transfers to pause
    _searched: set[int] = field(default_factory=set)  # erasures that wait, with `_search` ready
    _search: Search | None = None
    _waiting_at: tuple[int, int] | None = None  # history's state when it last had to wait
    _marked_at: float | None = None
    _not_before: float = 0.0

    def erase(self, text: bytes | None, path: str, *, dry_run: bool) -> Erasure:
        """Erase every past version that holds a text or, with none, of a note or folder."""
        history = self.history
        self.export.finish_now()
        texts = spellings(text) if text else set()
        if text:
            found = Search(history.objects.store, texts).hits()
        else:
            found = {blob: Erased(blob) for blob in choose.past_versions(history, path)}
        present = [note.path for note in history.notes.under("") if note.blob in found]
        new = found.keys() - history.erasures.among(found)
        named = {edit.blob: edit.path for edit in history.versions.all() if edit.blob in new}
        paths = dict(Counter(named.values()).most_common())
        if dry_run or present or not named:
            return Erasure(paths, present)
        with history.objects.all_or_nothing(), history.index.transaction():
            if not self._commit_over(found.keys(), texts):
                raise LoremeshError(
                    "A note waits for bytes from a member. Try again once it syncs."
                )
            commit = self.author.erase([found[b] for b in named if b], None if text else path)
        return Erasure(paths, present, commit)

    def sendable(self, blobs: Collection[str], theirs: Sequence[str]) -> set[str]:
        """Those of these stored blobs that may go to a peer whose last erasures are `theirs`.

        None may until this node has heard of those too, and knows what they cover here.
        """
        history, heard = self.history, self.history.erasures.at(Stage.HEARD)
        if not all(map(history.graph.seq_of, theirs)) or heard.keys() - self._searched:
            return set()
        allowed = set(blobs) - history.erasures.among(blobs)
        if heard and (search := self._search):
            return {
                blob for blob in allowed if not search.holds(blob, history.objects.stream(blob))
            }
        return allowed

    def due(self, earliest: float) -> float | None:
        return max(self._not_before, earliest) if self.history.erasures.may_be_pending else None

    def is_busy(self, now: float) -> bool:
        """Whether an erasure is under way, and waits for nothing that may take long."""
        erasures = self.history.erasures
        if erasures.at(Stage.HEARD).keys() - self._searched:
            return True
        has_patience = self._marked_at is None or now < self._marked_at + _PATIENCE_SECONDS
        return has_patience and bool(erasures.at(Stage.MARKED))

    def step(self, now: float) -> None:
        """Take each erasure as far as it can go now."""
        erasures = self.history.erasures
        if not erasures.may_be_pending:
            return
        if heard := erasures.at(Stage.HEARD):
            self._mark(heard)
        if marked := erasures.at(Stage.MARKED):
            self._marked_at = self._marked_at or now
            if now >= self._not_before and self._purge(marked):
                self._marked_at = None
        if not erasures.at(Stage.HEARD) and not erasures.at(Stage.MARKED):
            erasures.note_done_on([self.me], erasures.last())
            erasures.may_be_pending, self._search = False, None
            self.history.supplied += 1  # so that peers hear of it
        if now >= self._not_before:
            self._not_before = now + (_LOOK_SECONDS if self.is_busy(now) else _SLOW_LOOK_SECONDS)

    def _mark(self, heard: Mapping[int, str | None]) -> None:
        """Find all that these erasures cover here, commit over it, and count it as gone."""
        history, erasures = self.history, self.history.erasures
        state = history.graph.last_seq(), history.supplied
        if state == self._waiting_at and heard.keys() <= self._searched:
            return
        here, found = self._covered(heard)
        texts, sizes = self._search.texts if self._search else (), history.versions.sizes(found)
        if heard.keys() - self._searched:
            self._searched = set(heard)
            history.supplied += 1  # peers that were refused may ask again
        with history.objects.all_or_nothing(), history.index.transaction():
            if not self._commit_over(here | found.keys(), texts):
                self._waiting_at = history.graph.last_seq(), history.supplied
                return
            further = [found[blob] for blob in sizes.keys() - erasures.among(sizes)]
            if further and not self.author.read_only:
                self.author.erase(further, None)
            erasures.name(max(heard), found.values())
            gone = {each.blob for each in erasures.named_by(erasures.at(Stage.HEARD))}
            history.objects.missing.give_up(dict.fromkeys(gone, 0) | history.versions.sizes(gone))
            erasures.advance(erasures.at(Stage.HEARD), Stage.MARKED)
            history.merges.forget()
            history.heads.settle({(note.path, "") for note in notes_with(history, gone)})
        history.index.flush()

    def _covered(self, heard: Mapping[int, str | None]) -> tuple[set[str], dict[str, Erased]]:
        """The named blobs that are here, and all others that the erasures turn out to cover."""
        history = self.history
        here, search = self._read_texts(heard)
        knowing = choose.saved_knowingly(history, heard, self.me)
        found = {
            blob: each
            for blob, each in search.hits().items()
            if blob not in knowing and "." not in blob  # the rest are recipes of no whole blob
        }
        for seq, path in heard.items():
            if path is not None:
                more = choose.past_versions(history, path, choose.unknown_to(history, seq))
                named = here.intersection(each.blob for each in history.erasures.named_by([seq]))
                more |= choose.merged_from(history, named | (more - history.objects.absent(more)))
                found = {blob: Erased(blob) for blob in more} | found
        return here, found

    def _read_texts(self, erasures: Iterable[int]) -> tuple[set[str], Search]:
        """The named blobs whose bytes are here, and a search for the texts in them."""
        self.export.finish_now()
        store, named = self.history.objects.store, self.history.erasures.named_by(erasures)
        here = inventory(store, {each.blob for each in named})
        texts = texts_in(store, named, here)
        self.history.erasures.texts |= texts
        if not self._search or self._search.texts != texts:
            self._search = Search(store, texts)
        return set(here), self._search

    def _commit_over(self, doomed: Collection[str], texts: Collection[bytes]) -> bool:
        """False if it must wait: for bytes to merge with, or for a member that can write."""
        history = self.history
        doomed = set(doomed) - history.objects.absent(doomed)
        notes, waiting = notes_with(history, doomed), history.notes.waiting()
        if any(waiting.get(note.path, "") is None for note in notes):
            return False
        if self.author.read_only:
            heads = (head for note in notes for head in history.versions.get(note.heads))
            return doomed.isdisjoint(head.blob for head in heads)
        commit_over(history, self.author, notes, doomed, texts)
        return True

    def _purge(self, marked: Collection[int]) -> bool:
        """Remove the bytes, unless they are still in use. Returns whether it did."""
        history, store = self.history, self.history.objects.store
        is_in_use = self.is_in_folder() or self.export.is_relocating()
        is_early = is_in_use or bool(history.erasures.at(Stage.HEARD))  # those may need its bytes
        self.wants_quiet = not is_early and bool(store.large.writers)
        if is_early or self.wants_quiet:
            return False
        search = self._read_texts(marked)[1]
        erased, kept = history.erasures.blobs(), {*history.versions.blobs()}
        stray = search.hits().keys() - kept - set(choose.standing(history))
        self.scrub(search.texts)
        for folder in store.path.parent.glob("earlier-*"):
            purge_earlier(folder, erased, search.texts)
        history.objects.missing.give_up({name: 0 for name in stray if "." not in name})
        purge(store, set(history.objects.missing.among(erased)) | stray)
        if not history.index.scrub():
            return False
        history.erasures.advance(marked, Stage.DONE)
        return True
