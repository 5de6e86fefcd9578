"""What one of the doctor's checks found."""

from typing import Literal

import msgspec


class Result(msgspec.Struct, frozen=True):
    check: str
    state: Literal["ok", "note", "problem"]  # a note may be as its owner wants it
    text: str
    fix: str | None = None
