"""What the writers did, as only they know it."""

import re
from dataclasses import dataclass, field

# Every line that a writer saves is unique, and an attachment starts with such a line.
_LINE = re.compile(rb"- \[\w+\.\d+\][a-z ]+\.")
MARKER = re.compile(rb"PRIVATE\d{3}x\d{6}")
LOGS, NOTES, MEDIA, PRIVATE = "logs/", "notes/", "media/", "private/"


def lines_in(data):
    return _LINE.findall(data)


@dataclass(frozen=True)
class Save:
    node: str
    action: str
    path: str
    at: float  # seconds since 1970, to set beside the nodes' logs


@dataclass
class Ledger:
    saved: dict[bytes, Save] = field(default_factory=dict)
    # Lines that were in the very bytes that a writer replaced or deleted.
    removed: dict[bytes, Save] = field(default_factory=dict)
    # Lines saved on a disk that was then replaced by its backup.
    on_lost_disk: set[bytes] = field(default_factory=set)
    attachments: set[bytes] = field(default_factory=set)
    markers: dict[bytes, Save] = field(default_factory=dict)
    actions: list[Save] = field(default_factory=list)
