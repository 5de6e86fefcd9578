"""Sums up another member's saves to one note: what it did, and the lines that it added."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from protocol.errors import LoremeshError
from protocol.formats.mentions import mention_finder
from protocol.formats.text import BULLET
from protocol.news import LESSONS_FOLDER, NoteChange
from protocol.workspace_limits import (
    CHANGED_LINE_CHARS,
    CHANGED_LINES,
    CHANGES_CHARS,
    COMPARED_BYTES,
    COMPARED_SAVES,
    TOOL_FILE_BYTES,
)
from vault.vault import Arrival, Content, Unmergeable, Vault

_NOTES = (".md", ".markdown", ".mdx", ".txt", ".org", ".rst")
_LEAD_CHARS = 100  # kept before a mention that is far into a long line
_QUOTED_CHARS = 3 * CHANGES_CHARS  # to spare, as `context` shows fewer lines of more notes
# Whether a blob mentions this node under its name. Each briefing asks again until it is read.
_known_mentions: dict[tuple[str | None, tuple[str, str]], bool] = {}


def by_note_and_writer(saves: Iterable[Arrival]) -> list[list[Arrival]]:
    """Group the saves, with the group that was saved last first."""
    groups: dict[tuple[str, str], list[Arrival]] = {}
    for save in saves:
        groups.setdefault((save.note, save.node), []).append(save)
    return sorted(groups.values(), key=lambda group: group[-1].time, reverse=True)


class Comparer:
    """Compares versions for one request, and reads no more than `COMPARED_BYTES` in all.

    Once it has more lines than a reply can show, it compares only notes that may hold a mention
    or a lesson.
    """

    def __init__(self, saves: Iterable[Arrival], me: str, names: Mapping[str, str]) -> None:
        self._me, self._mentioned = me, mention_finder(names)
        self._called = (me, names.get(me, ""))
        self._paths = {save.note: save.saved.path for save in saves if save.saved.blob}
        self._bytes_left, self._chars_left = COMPARED_BYTES, _QUOTED_CHARS

    def describe(self, vault: Vault, saves: Sequence[Arrival], writer: str) -> NoteChange:
        """Sum up one member's saves to one note. Call it on the vault's thread."""
        last = saves[-1]
        path = self._paths.get(last.note, last.saved.path)
        change = NoteChange(path, writer, _action(saves), last.time, last.commit)
        if change.action != "deleted" and path.lower().endswith(_NOTES):
            # Without the bytes of its versions, it is listed without its lines.
            with suppress(LoremeshError, Unmergeable, _NotComparedError):
                if self._chars_left > 0 or _is_lessons(path) or self._may_mention(vault, saves):
                    self._add_lines(vault, saves, change)
        self._chars_left -= len(path) + sum(map(len, change.lines))
        return change

    def _mentions_me(self, text: str) -> bool:
        return self._me in self._mentioned(text)

    def _may_mention(self, vault: Vault, saves: Sequence[Arrival]) -> bool:
        """Whether the last version that was saved mentions this node, in a new line or not."""
        last = next(save.saved for save in reversed(saves) if save.saved.blob)
        key = (last.blob, self._called)
        if key not in _known_mentions:
            if len(_known_mentions) > 2 * COMPARED_SAVES:
                _known_mentions.clear()
            lines = self._text(vault, last).splitlines()
            _known_mentions[key] = any(self._mentions_me(line) for line in lines if "@" in line)
        return _known_mentions[key]

    def _add_lines(self, vault: Vault, saves: Sequence[Arrival], change: NoteChange) -> None:
        known: dict[str | None, Counter[str]] = {None: Counter()}

        def lines_of(version: Content) -> Counter[str]:
            if version.blob not in known:
                known[version.blob] = self._read(vault, version)
            return known[version.blob]

        gained: Counter[str] = Counter()  # below zero for a line that went
        for save in (save for save in saves if save.saved.blob):
            before: Counter[str] = Counter()
            for version in save.before:
                before |= lines_of(version)
            gained.update(lines_of(save.saved) - before)
            gained.subtract(before - lines_of(save.saved))
        # A line that has gone since, such as a request that was withdrawn, is no longer news.
        note = vault.version_at(change.path, None)
        present = lines_of(Content(note.path, note.blob, note.size)) if note else Counter()
        added = [line for line in present if gained[line] > 0]
        mentions = [line for line in added if self._mentions_me(line)]
        others = [line for line in added if not self._mentions_me(line)]
        if _is_lessons(change.path):
            change.lessons = sum(1 for line in added if BULLET.match(line) or line[0] == "[")
            others.reverse()  # the newest is last in the note, and must not be the one cut
        change.lines = [self._shortened(line) for line in [*mentions, *others][:CHANGED_LINES]]
        change.added, change.mentions = len(added), len(mentions)
        change.removed = sum(-count for count in gained.values() if count < 0)

    def _read(self, vault: Vault, version: Content) -> Counter[str]:
        """Count each line of a version, but for the blank ones."""
        return Counter(filter(None, map(str.rstrip, self._text(vault, version).splitlines())))

    def _text(self, vault: Vault, version: Content) -> str:
        if not version.blob or version.size > min(TOOL_FILE_BYTES, self._bytes_left):
            raise _NotComparedError
        self._bytes_left -= version.size
        return vault.read(version.blob).decode("utf-8-sig", "replace")

    def _shortened(self, line: str) -> str:
        if len(line) <= CHANGED_LINE_CHARS:
            return line
        if not self._mentions_me(line[:CHANGED_LINE_CHARS]) and self._mentions_me(line):
            line = "…" + line[max(line.index("@") - _LEAD_CHARS, 0) :]
        return line if len(line) <= CHANGED_LINE_CHARS else line[: CHANGED_LINE_CHARS - 1] + "…"


class _NotComparedError(Exception):
    pass


def _is_lessons(path: str) -> bool:
    return path.lower().startswith(f"{LESSONS_FOLDER}/")


def _action(saves: Sequence[Arrival]) -> str:
    """What the saves come to. A rename is two saves in one commit, of which one deletes."""
    kept = [save.saved for save in saves if save.commit == saves[-1].commit and save.saved.blob]
    if not kept:
        return "deleted"
    if not saves[0].before:
        return "created"
    return "edited" if any(old.path == kept[0].path for old in saves[0].before) else "renamed"
