"""Gives a long text a page at a time, for an agent that would cut it."""

import json
from typing import Annotated, NamedTuple

from msgspec import Meta

from node.memory.tools.call import Call
from node.memory.workspace.refusal import RefusedError

Offset = Annotated[int, Meta(description="The character to start at, to read on", ge=0)]
Limit = Annotated[int, Meta(description="Most characters; 0 for all that fit", ge=0)]


class Page(NamedTuple):
    text: str
    start: int
    total: int

    @property
    def next_offset(self) -> int | None:
        end = self.start + len(self.text)
        return end if end < self.total else None

    def shown(self) -> str:
        """The text, and where it is in the whole if it is only a part."""
        if len(self.text) == self.total:
            return self.text
        place = f"characters {self.start} to {self.start + len(self.text)} of {self.total}"
        more = f"Read on with offset={self.next_offset}" if self.next_offset else "This is the end"
        return f"{self.text}\n[Only a part: {place}. {more}. Never replace the whole with a part.]"


def page_of(call: Call, text: str, offset: int, limit: int) -> Page:
    """Cut out a page, which ends with a whole line if that fills half of it."""
    if offset > len(text):
        raise RefusedError("arguments", f"offset is past the end, which is at {len(text)}.")
    page = text[offset : offset + limit] if limit else text[offset:]
    if most := call.caller.fit.reply_chars:
        page = page[:most]
        # OpenClaw shows a reply as JSON, and counts that, with more for Chinese and its like.
        while (cost := len(json.dumps(page, ensure_ascii=False).encode())) > most:
            page = page[: len(page) * most // cost]
    whole_lines = page[: page.rfind("\n") + 1]
    if offset + len(page) < len(text) and len(whole_lines) > len(page) / 2:
        page = whole_lines
    return Page(page, offset, len(text))
