"""Which save wrote a line. Only lines that compete are looked up, so most saves go unread."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, takewhile

from vault.merge import diff
from vault.merge.ancestry import Fork, History
from vault.merge.frontmatter import Key
from vault.merge.records import Clash
from vault.merge.text import Text, is_blank, split_lines
from vault.merge.work import Unmergeable, Work

_ENDING_BYTES = 4096  # the most that is read of the lines under a line


class Authors:
    """The authors on the two sides of one fork, and the clashes between them."""

    def __init__(
        self,
        history: History,
        fork: Fork,
        text: Callable[[int], Text],
        saved_on: Callable[[Sequence[int]], Text | None],
        work: Work,
        all_heads: Sequence[int],
    ) -> None:
        self._all_heads = all_heads
        self._history = history
        self._fork = fork
        self._text = text
        self._saved_on = saved_on
        self._work = work
        self._writers: dict[tuple[int, bytes], int | None] = {}
        self.clashes: list[Clash] = []

    def earlier_side(self, left: bytes, right: bytes) -> int:
        """The side that wrote its line first."""
        own = self._fork.own
        for side in (0, 1):
            if max(own[side], default=-1) < min(own[1 - side], default=-1):
                return side
        return int(self.writer(1, right)[-1] < self.writer(0, left)[-1])

    def saved_before(self, side: int, line: bytes, later: bytes) -> bool:
        """Whether `line` is new to the note, and was saved before `later` was."""
        first, second = self._writer(side, line), self._writer(side, later)
        if first is None or second is None:
            return False
        return first < second and not self._in_bases(line)

    def inherited(self, line: bytes) -> bool:
        """Whether a line that no base has came from further back, as a loser can."""
        if self._in_bases(line):
            return False
        writers = (self._writer(side, line) for side in (0, 1))
        return any(
            self._holds(lambda text: text.count(line) > 0, parent)
            for writer in writers
            if writer is not None
            for parent in self._history.versions[writer].parents
        )

    def repeated(self, line: bytes) -> bool:
        """Whether a restored node saved again, at the same place, a line that it had before."""
        left, right = self._writer(0, line), self._writer(1, line)
        if left is None or right is None or self._in_bases(line):
            return False
        ours, theirs = (self._history.versions[writer] for writer in (left, right))
        try:
            a, b = self._lines([left]), self._lines([right])
            before_a, before_b = self._lines(ours.parents), self._lines(theirs.parents)
        except Unmergeable:
            return False
        old = before_a.keys() & before_b.keys() & a.keys() & b.keys()
        above = [old.intersection(takewhile(line.__ne__, lines)) for lines in (a, b)]
        if not all(map(is_blank, above[0] ^ above[1])):
            return False
        # A peer's line is a repeat only with all the rest of the save that wrote it.
        lacking = (a - (b | before_b), b - (a | before_a))
        return ours.author == theirs.author != "" or any(all(map(is_blank, c)) for c in lacking)

    def _lines(self, versions: Sequence[int]) -> Counter[bytes]:
        """Each line in order, with the most copies that one of the versions has."""
        lines: Counter[bytes] = Counter()
        for version in versions:
            flat = self._text(version).flat()
            self._work.spend(self._cost(version) + flat.count(b"\n") // 4)
            lines |= Counter(split_lines(flat))
        return lines

    def saved_under(self, line: bytes) -> list[bytes] | None:
        """What followed the line in the version that brought it in, however far back that is."""
        holds = partial(self._holds, lambda text: text.count(line) > 0)
        start = next(filter(holds, sorted(chain(self._fork.bases, *self._fork.heads))), None)
        if start is None:
            return None
        found = self._history.origin(start, holds, self._work)
        rest = (b"\n" + self._text(found).flat()).partition(b"\n" + line + b"\n")[2]
        return split_lines(rest[:_ENDING_BYTES])

    def writer(self, side: int, line: bytes) -> Sequence[int]:
        """The version that wrote the line or, if that cannot be told, the side's heads."""
        return self._or_heads(side, self._writer(side, line))

    def remover(self, side: int, line: bytes) -> Sequence[int]:
        before = self._in_bases(line)
        found = self._find(side, lambda text: text.count(line) < before)
        parents = () if found is None else self._history.versions[found].parents
        had_it = any(self._holds(lambda text: text.count(line) >= before, p) for p in parents)
        return self._or_heads(side, found if had_it else None)

    def setter(self, side: int, key: Key, value: bytes) -> Sequence[int]:
        found = self._find(side, lambda text: text.front.get(key, b"") == value)
        return self._or_heads(side, found)

    def contest(self, left: Sequence[int], right: Sequence[int]) -> int:
        """List a clash between two writers, and give the side that wins it."""
        self.clashes.append(Clash("overlap", tuple(sorted({*left, *right}))))
        return int(right[-1] > left[-1])

    def doubt(self) -> None:
        """List the heads, as a line that one of them has may be lost."""
        self.contest(*self._fork.heads)

    def spared(self, line: bytes) -> bool:
        """Whether a head that has already seen the last contest chose to keep this line."""
        judges = self._history.past(self._all_heads, self.clashes[-1].versions, self._work)
        self._work.spend(sum(map(self._cost, judges)))
        return any(self._text(head).count(line) for head in judges)

    def rewrote(self, side: int, line: bytes) -> bool | None:
        """Whether the save that wrote the line put it in another's place, if that can be told."""
        writer = self._writer(side, line)
        if writer is None or not self._work.allows_detail():
            return None
        parents = self._history.versions[writer].parents
        if not parents:
            return False
        if (before := self._saved_on(parents)) is not None:
            return bool(self._replaced(before, writer, line))
        # Against one parent, a line next to another parent's edit can look like that edit.
        try:
            olds = {self._replaced(self._text(parent), writer, line) for parent in parents}
        except Unmergeable:
            return None
        return all(olds) and (len(olds) == 1 or all(diff.are_alike(old, line) for old in olds))

    def _replaced(self, before: Text, writer: int, line: bytes) -> bytes:
        """The line of `before` whose place `line` took, or nothing."""
        after = self._text(writer)
        _, (old, new), tail = diff.trim([before.flat(), after.flat()], self._work)
        self._work.spend(self._cost(writer))
        found = diff.match(old, new, self._work)
        diff.forget_chance_moves(found, new, found.moved)
        for gone, added in diff.hunks(old, new, found.kept):
            olds, news = old[gone.start : gone.stop], new[added.start : added.stop]
            if line not in news:
                continue
            at_end = not tail and gone.stop == len(old)
            ended = not after.unended or line != new[-1]
            if at_end and before.unended and ended and line.startswith(olds[-1]):
                break  # appended to a note that had no final newline
            places = diff.successors(olds, news, at_end, self._work).items()
            return next(
                (olds[i] for i, place in places if line in news[place.start : place.stop]), b""
            )
        return b""

    def _writer(self, side: int, line: bytes) -> int | None:
        if (side, line) not in self._writers:
            before = self._in_bases(line)
            self._writers[side, line] = self._find(side, lambda text: text.count(line) > before)
        return self._writers[side, line]

    def _in_bases(self, line: bytes) -> int:
        if not self._fork.bases or not self._work.allows_detail():
            return 0
        self._work.spend(self._cost(self._fork.bases[-1]))
        return self._text(self._fork.bases[-1]).count(line)

    def _find(self, side: int, test: Callable[[Text], bool]) -> int | None:
        holds, own = partial(self._holds, test), self._fork.own[side]
        head = next(filter(holds, self._fork.heads[side]), None)
        if head is None:
            return None
        found = self._history.earliest(head, own, holds, self._work)
        return found if self._work.allows_detail() else None

    def _holds(self, test: Callable[[Text], bool], version: int) -> bool:
        if not self._work.allows_detail():
            return False
        self._work.spend(self._cost(version))
        try:
            return test(self._text(version))
        except Unmergeable:
            return False

    def _cost(self, version: int) -> int:
        return 100 + self._history.versions[version].size // 512

    def _or_heads(self, side: int, version: int | None) -> Sequence[int]:
        return self._fork.heads[side] if version is None else (version,)
