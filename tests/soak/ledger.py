"""What the writers did, as only they know it."""

import re
from dataclasses import dataclass, field

# Every line that a writer saves is unique, and an attachment starts with such a line.
_LINE = re.compile(rb"- \[\w+\.\d+\][a-z ]+\.")
# A note's first such line is its title. No writer edits it, so it tells the note under any name.
TITLE = "title"
MARKER = re.compile(rb"PRIVATE\d{3}x\d{6}")
LOGS, NOTES, MEDIA, PRIVATE = "logs/", "notes/", "media/", "private/"
# Nobody thinks over these: a save that brings an erased text back is held for a person.
WITH_SECRETS = [f"{LOGS}keys-{number}.md" for number in range(2)]


def lines_in(data):
    return _LINE.findall(data)


def titles_in(data):
    return frozenset(line for line in lines_in(data) if f"] {TITLE} ".encode() in line)


@dataclass(frozen=True)
class Save:
    node: str
    action: str
    path: str
    at: float  # seconds since 1970, to set beside the nodes' logs
    titles: frozenset[bytes] = frozenset()  # of the note as saved: several, if notes were joined


@dataclass
class Ledger:
    saved: dict[bytes, Save] = field(default_factory=dict)
    # Lines that were in the very bytes that a writer replaced or deleted.
    removed: dict[bytes, Save] = field(default_factory=dict)
    # For each line that was written over another, that other one.
    replaced: dict[bytes, bytes] = field(default_factory=dict)
    # Lines saved on a disk that was then replaced by its backup.
    on_lost_disk: set[bytes] = field(default_factory=set)
    # By node, the notes in its backups. And those of their lines that were in no commit yet.
    backups: dict[str, bytes] = field(default_factory=dict)
    committed_twice: set[bytes] = field(default_factory=set)
    attachments: set[bytes] = field(default_factory=set)
    markers: dict[bytes, Save] = field(default_factory=dict)
    actions: list[Save] = field(default_factory=list)

    def lineage(self, line):
        """The line, the one that it was written over, and so on."""
        lines = [line]
        while lines[-1] in self.replaced:
            lines.append(self.replaced[lines[-1]])
        return lines

    def author(self, line):
        return self.saved[line].node if line in self.saved else None
