"""The merge of a text note: its heads are folded in, one at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial

import msgspec

from protocol.limits import MERGE_BYTES, MIB
from vault.merge import diff, frontmatter
from vault.merge.authors import Authors
from vault.merge.history import Fork, History
from vault.merge.lines import merge_lines
from vault.merge.records import Clash, Merged
from vault.merge.text import Text, combine, is_blank, parse, render, split_lines
from vault.merge.work import Unmergeable, Work

_DEPTH = 4  # merges of bases, of their bases, and so on
_CACHE_BYTES = 16 * MIB


class _Folded(msgspec.Struct, frozen=True):
    heads: tuple[int, ...]
    text: Text
    clashes: tuple[Clash, ...] = ()


def merge_text(history: History, read: Callable[[str], bytes]) -> Merged:
    folder = _Folder(history, read)
    folded = folder.fold(tuple(history.heads), 0)
    sources = [folder.load(head) for head in history.heads]
    content = render(folded.text, sources)
    same = [h for h, (data, _) in zip(history.heads, sources, strict=True) if data == content]
    clashes = sorted(c for c in set(folded.clashes) if not history.heads_past(c.versions))
    return Merged(same[-1] if same else content, tuple(clashes))


class _Folder:
    def __init__(self, history: History, read: Callable[[str], bytes]) -> None:
        self._history = history
        self._read = read
        self._works = Work(), Work()  # for the heads, and for all the merges below them
        self._merges: dict[tuple[int, ...], Text] = {}
        largest = min(max(history.versions[head].size for head in history.heads), MERGE_BYTES)
        self.load = lru_cache(min(_CACHE_BYTES // (largest + 1), 256))(self._load)

    def _load(self, index: int) -> tuple[bytes, Text]:
        version = self._history.versions[index]
        if version.size > MERGE_BYTES:
            raise Unmergeable
        data = self._read(version.blob)
        return data, parse(data)

    def _text(self, index: int) -> Text:
        return self.load(index)[1]

    def fold(self, heads: tuple[int, ...], depth: int) -> _Folded:
        """Merge the heads that share history, and then the notes that were created apart."""
        waiting = [_Folded((head,), self._text(head)) for head in heads]
        families = []
        while waiting:
            family = waiting.pop(0)
            index = 0
            while index < len(waiting):
                fork = self._fork(family, waiting[index], depth)
                if fork.bases:
                    bases = [self._text(base) for base in fork.bases]
                    family, index = self._join(family, waiting.pop(index), fork, bases, depth), 0
                else:
                    index += 1
            families.append(family)
        merged, *later = sorted(families, key=lambda family: family.heads[-1])
        for family in later:
            merged = self._join_created(merged, family, depth)
        return merged

    def _fork(self, left: _Folded, right: _Folded, depth: int) -> Fork:
        fork = self._history.fork(left.heads, right.heads)
        self._works[depth > 0].spend(100 + len(fork.own[0]) + len(fork.own[1]))
        return fork

    def _merge_of(self, versions: Sequence[int], depth: int, needed: bool = False) -> Text | None:
        """What was on disk for these parents, or None if finding out would go too far."""
        key = tuple(sorted(versions))
        if key not in self._merges:
            if (
                len(key) > 1
                and not needed
                and (depth > _DEPTH or not self._works[1].allows_detail())
            ):
                return None
            try:
                merged = self.fold(key, depth).text
            except Unmergeable:
                if needed:
                    raise
                return None
            if len(key) == 1:
                return merged
            self._merges[key] = merged
        return self._merges[key]

    def _join(
        self, left: _Folded, right: _Folded, fork: Fork, bases: Sequence[Text], depth: int
    ) -> _Folded:
        ours, theirs, work = left.text, right.text, self._works[depth > 0]
        work.spend(sum(len(text.body) for text in (ours, theirs, *bases)) // 2048)
        saved_on = partial(self._merge_of, depth=depth + 1)
        authors = Authors(self._history, fork, self._text, saved_on, work, of_heads=depth == 0)

        @cache
        def settled() -> Text | None:
            if len(bases) == 1:
                return bases[0]
            return self._merge_of(fork.bases, depth + 1, needed=depth == 0)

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

    def _join_created(self, left: _Folded, right: _Folded, depth: int) -> _Folded:
        ours, theirs = left.text, right.text
        for fuller, other in ((theirs, ours), (ours, theirs)):
            if self._contains(fuller, other):
                return _joined(left, right, fuller)
        fork = self._fork(left, right, depth)
        roots = [self._text(min(own)) for own in fork.own]
        for template, other in (roots, roots[::-1]):
            if template.flat().strip() and self._contains(other, template):
                return self._join(left, right, fork, [template], depth)

        clash = Clash("both-created", tuple(sorted(left.heads + right.heads)))
        opening = _opening(ours.body, theirs.body)
        if not opening.strip() and not frontmatter.share_a_key(ours.front, theirs.front):
            return _joined(left, right, theirs, clash)
        front = frontmatter.merge(ours.front, theirs.front, {}, theirs.front.__getitem__)
        first, second = (ours, theirs) if min(fork.own[0]) < min(fork.own[1]) else (theirs, ours)
        body = first.body + second.body[len(opening) :]
        return _joined(left, right, combine(front, body, ours, theirs, ours), clash)

    def _contains(self, fuller: Text, other: Text) -> bool:
        has, needs = (split_lines(text.flat()) for text in (fuller, other))
        self._works[0].spend((len(has) + len(needs)) // 4)
        return all(map(is_blank, Counter(needs) - Counter(has)))


def _joined(left: _Folded, right: _Folded, text: Text, *clashes: Clash) -> _Folded:
    return _Folded(
        tuple(sorted(left.heads + right.heads)), text, left.clashes + right.clashes + clashes
    )


def _opening(left: bytes, right: bytes) -> bytes:
    return left[: left.rfind(b"\n", 0, diff.shared_length(left, right)) + 1]
