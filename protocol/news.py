"""What other members changed, as the local API tells it to an agent's tools."""

from msgspec import Struct

LESSONS_FOLDER = "lessons"


class NoteChange(Struct):
    """All that one member did to one note."""

    path: str
    node: str  # the writer's name
    action: str  # created, edited, renamed or deleted
    time: float  # of the last save
    commit: str  # of the last save
    lines: list[str] = []  # the first few that it added and that are still there; mentions first
    added: int = 0
    removed: int = 0
    mentions: int = 0  # how many of the added lines mention this node
    lessons: int = 0  # how many of them are shared lessons


class Bookmark(Struct):
    """How far an agent has read."""

    commit: str = ""  # the last to have arrived
    time: float = 0  # for when history no longer has that commit


class News(Struct):
    changes: list[NoteChange]  # newest first
    unread_saves: int  # those past the limit, which were only counted
    end: Bookmark
