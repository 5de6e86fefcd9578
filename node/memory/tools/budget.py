"""Sharing a prompt's room among its parts."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

# Counting bytes, not characters, keeps the estimate fair for Chinese and Russian.
BYTES_PER_TOKEN = 4
FRAME_BYTES = 70  # a part's heading, and its mention among the cuts


class Part(NamedTuple):
    name: str
    text: str
    share: int  # characters that it keeps whatever comes before it
    newest_last: bool = False  # so it loses its start, not its end


class Cut(Struct):
    part: str
    kept: int
    total: int  # characters


def compose(parts: Sequence[Part], tokens: int) -> tuple[str, list[Cut]]:
    """Each part gets its share; what is left goes to the parts in their order."""
    parts = [part._replace(text=part.text.strip()) for part in parts if part.text.strip()]
    left = max(tokens * BYTES_PER_TOKEN - FRAME_BYTES * len(parts), 0)
    shares = [len(_first(part, part.share).encode()) for part in parts]
    rooms = [0] * len(parts)
    for wishes in (shares, [len(part.text.encode()) for part in parts]):
        for number, wish in enumerate(wishes):
            granted = min(wish - rooms[number], left)
            rooms[number] += granted
            left -= granted
    blocks, cuts = [], []
    for part, room in zip(parts, rooms, strict=True):
        if text := _fitted(part, room):
            blocks.append(f"=== {part.name} ===\n{text}")
        if len(text) < len(part.text):
            cuts.append(Cut(part.name, len(text), len(part.text)))
    if cuts:
        listed = "; ".join(f"{cut.part} to {cut.kept} of {cut.total}" for cut in cuts)
        blocks.append(f"=== Cut to fit ===\nIn characters: {listed}. memory_read has the rest.")
    return "\n\n".join(blocks), cuts


def _first(part: Part, count: int) -> str:
    """The characters that the part would keep first."""
    return part.text[max(len(part.text) - count, 0) :] if part.newest_last else part.text[:count]


def _fitted(part: Part, room: int) -> str:
    data = _first(part, room).encode()
    kept = data[max(len(data) - room, 0) :] if part.newest_last else data[:room]
    text = kept.decode(errors="ignore")
    if len(text) == len(part.text):
        return text
    whole_lines = text.partition("\n")[2] if part.newest_last else text.rpartition("\n")[0]
    return whole_lines if len(whole_lines) >= max(part.share, len(text) - 400) else text
