"""The merge of a text note: its heads are folded in, one at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec

from protocol.limits import MERGE_BYTES, MIB
from vault.merge import diff, frontmatter
from vault.merge.ancestry import Fork, History
from vault.merge.lines import merge_lines
from vault.merge.records import Clash, Merged
from vault.merge.repeats import Backups, backed_up
from vault.merge.text import Text, combine, is_blank, join_lines, parse, render, split_lines
from vault.merge.work import DETAIL_WORK, NESTED_DETAIL_WORK, Unmergeable, Work
from vault.merge.writers import Authors

_DEPTH = 4  # merges of bases, of their bases, and so on
_CACHE_BYTES = 16 * MIB


class _Folded(msgspec.Struct, frozen=True):
    heads: tuple[int, ...]
    text: Text
    clashes: tuple[Clash, ...] = ()


class _Job(msgspec.Struct, frozen=True):
    """One fold: of the note's heads at depth 0, and of bases or parents below that."""

    heads: tuple[int, ...]
    depth: int
    work: Work


def merge_text(history: History, read: Callable[[str], bytes]) -> Merged:
    backups = Backups(history.versions)
    if backups.twins:
        history = History(backups.versions)
    folder = _Folder(history, backups.twins, read)
    try:
        folded = folder.fold(_Job(tuple(history.heads), 0, Work(DETAIL_WORK)))
        sources = [folder.load(head) for head in history.heads]
    finally:
        folder.load.cache_clear()  # or the texts would wait for the cycle collector
    content = render(folded.text, sources)
    same = [h for h, (data, _) in zip(history.heads, sources, strict=True) if data == content]
    clashes = {
        Clash(clash.kind, tuple(sorted({backups.saves[index] for index in clash.versions})))
        for clash in folded.clashes
        if not history.heads_past(clash.versions)
    }
    return Merged(backups.saves[same[-1]] if same else content, tuple(sorted(clashes)))


class _Folder:
    def __init__(
        self, history: History, twins: dict[int, list[int]], read: Callable[[str], bytes]
    ) -> None:
        self._history = history
        self._twins = twins
        self._making = 0
        self._backups: dict[int, bytes] = {}
        self._read = read
        self._nested = Work(NESTED_DETAIL_WORK)
        self._merges: dict[tuple[int, ...], Text] = {}
        largest = min(max(version.size for version in history.versions), MERGE_BYTES)
        self.load = lru_cache(min(_CACHE_BYTES // (largest + 1), 256))(self._load)

    def _load(self, index: int) -> tuple[bytes, Text]:
        version = self._history.versions[index]
        if version.size > MERGE_BYTES:
            raise Unmergeable
        data = self._backup(index) if index in self._twins else self._read(version.blob)
        return data, parse(data)

    def _backup(self, index: int) -> bytes:
        if index not in self._backups:
            twins = [self._text(twin) for twin in self._twins[index]]
            old = parse(b"")
            if parents := self._history.versions[index].parents:
                self._making += 1  # making a backup can call for the one before it, and so on
                try:
                    old = self._merge_of(parents, self._making) or self._text(parents[-1])
                finally:
                    self._making -= 1
            flats = [text.flat() for text in (old, *twins)]
            head, (before, first, second), tail = diff.trim(flats, self._nested)
            body = head + join_lines(backed_up(before, first, second, self._nested)) + tail
            form = old if parents else twins[0]
            self._backups[index] = render(msgspec.structs.replace(form, front={}, body=body), ())
        return self._backups[index]

    def _text(self, index: int) -> Text:
        return self.load(index)[1]

    def _charged_text(self, index: int, job: _Job) -> Text:
        job.work.spend(self._history.versions[index].size // 512)
        return self._text(index)

    def fold(self, job: _Job) -> _Folded:
        """Merge the heads that share history, and then the notes that were created apart."""
        waiting = [_Folded((head,), self._charged_text(head, job)) for head in job.heads]
        families = []
        while waiting:
            family = waiting.pop(0)
            index = 0
            while index < len(waiting):
                fork = self._history.fork(family.heads, waiting[index].heads, job.work)
                if fork.bases:
                    bases = [self._charged_text(base, job) for base in fork.bases]
                    family, index = self._join(family, waiting.pop(index), fork, bases, job), 0
                else:
                    index += 1
            families.append(family)
        merged, *later = sorted(families, key=lambda family: family.heads[-1])
        for family in later:
            merged = self._join_created(merged, family, job)
        return merged

    def _merge_of(self, versions: Sequence[int], depth: int, needed: bool = False) -> Text | None:
        """What was on disk for these parents, or None if finding out would go too far."""
        key = tuple(sorted(versions))
        if key not in self._merges:
            room = depth <= _DEPTH and self._nested.allows_detail()
            if len(key) > 1 and not needed and not room:
                return None
            try:
                heads = self._history.newest(key, self._nested)
                merged = self.fold(_Job(heads, depth, self._nested)).text
            except Unmergeable:
                if needed:
                    raise
                return None
            if len(key) == 1:
                return merged
            self._merges[key] = merged
        return self._merges[key]

    def _join(
        self, left: _Folded, right: _Folded, fork: Fork, bases: Sequence[Text], job: _Job
    ) -> _Folded:
        ours, theirs, work = left.text, right.text, job.work

        def saved_on(parents: Sequence[int]) -> Text | None:
            # A merge that was cut short may differ from the one that the writer saw.
            text = self._merge_of(parents, job.depth + 1)
            return text if len(parents) == 1 or self._nested.allows_detail() else None

        authors = Authors(self._history, fork, self._text, saved_on, work, job.heads)

        def settled() -> Text | None:
            if len(bases) == 1:
                return bases[0]
            return self._merge_of(fork.bases, job.depth + 1, needed=job.depth == 0)

        def merge_part(part: Callable[[Text], bytes]) -> bytes:
            olds = [part(base) for base in bases]
            return merge_lines(
                part(ours),
                part(theirs),
                olds,
                lambda: part(text) if (text := settled()) else None,
                authors,
                work,
            )

        def settle_key(key: frontmatter.Key) -> bytes:
            values = [text.front.get(key, b"") for text in (ours, theirs)]
            if frontmatter.have_one_shape(*values, base.front.get(key, b"")):
                value = merge_part(lambda text: text.front.get(key, b""))
                if not frontmatter.doubles_a_key(value, *values):
                    return value
            setters = (authors.setter(side, key, value) for side, value in enumerate(values))
            return values[authors.contest(*setters)]

        base = bases[-1]
        if ours.front != theirs.front and any(other.front != base.front for other in bases):
            base = settled() or base
        front = frontmatter.merge(ours.front, theirs.front, base.front, settle_key)
        if len(bases) == 1 and not base.body.strip():
            # Both filled in an empty note, so a title that both gave it is one title.
            bases = [msgspec.structs.replace(base, body=_opening(ours.body, theirs.body))]
        text = combine(front, merge_part(lambda text: text.body), ours, theirs, base)
        return _joined(left, right, text, *authors.clashes)

    def _join_created(self, left: _Folded, right: _Folded, job: _Job) -> _Folded:
        ours, theirs = left.text, right.text
        for fuller, other in ((theirs, ours), (ours, theirs)):
            if _contains(fuller, other, job.work):
                return _joined(left, right, fuller)
        fork = self._history.fork(left.heads, right.heads, job.work)
        roots = [self._text(min(own)) for own in fork.own]
        for template, other in (roots, roots[::-1]):
            if template.flat().strip() and _contains(other, template, job.work):
                return self._join(left, right, fork, [template], job)

        clash = Clash("both-created", tuple(sorted(left.heads + right.heads)))
        opening = _opening(ours.body, theirs.body)
        if not opening.strip() and not frontmatter.share_a_key(ours.front, theirs.front):
            return _joined(left, right, theirs, clash)
        front = frontmatter.merge(ours.front, theirs.front, {}, theirs.front.__getitem__)
        first, second = (ours, theirs) if min(fork.own[0]) < min(fork.own[1]) else (theirs, ours)
        body = first.body + second.body[len(opening) :]
        return _joined(left, right, combine(front, body, ours, theirs, ours), clash)


def _contains(fuller: Text, other: Text, work: Work) -> bool:
    has, needs = (split_lines(text.flat()) for text in (fuller, other))
    work.spend((len(has) + len(needs)) // 4)
    return all(map(is_blank, Counter(needs) - Counter(has)))


def _joined(left: _Folded, right: _Folded, text: Text, *clashes: Clash) -> _Folded:
    return _Folded(
        tuple(sorted(left.heads + right.heads)), text, left.clashes + right.clashes + clashes
    )


def _opening(left: bytes, right: bytes) -> bytes:
    return left[: left.rfind(b"\n", 0, diff.shared_length(left, right)) + 1]
