"""Printing. Text from notes, paths and peers reaches the terminal only through here."""

import os
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TextIO

import msgspec

Colour = Literal["red", "green", "yellow", "dim", "bold"]
_CODES = {"red": 31, "green": 32, "yellow": 33, "dim": 2, "bold": 1}
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def defuse(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str = "", colour: Colour | None = None, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    text = defuse(text)
    if colour and stream.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_CODES[colour]}m{text}\x1b[0m"
    with _writing(stream):
        print(text, file=stream)


@contextmanager
def _writing(stream: TextIO) -> Iterator[None]:
    """Flush after the block. A reader that has gone, as `head` does, is no error."""
    try:
        yield
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def warn(text: str, colour: Colour | None = "yellow") -> None:
    say(text, colour, sys.stderr)


def say_json(value: object) -> None:
    say_bytes(msgspec.json.encode(value) + b"\n")


def say_bytes(data: bytes) -> None:
    with _writing(sys.stdout):
        sys.stdout.buffer.write(data)


def say_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [[defuse(str(cell)).replace("\n", "\\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    say(lines[0], "dim")
    if rows:
        say("\n".join(lines[1:]))


def ago(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{int(seconds // size)} {unit} ago"
    return "just now"


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(min(max(seconds, 0), 2**35)))


def conclude(as_json: bool, result: object, text: str) -> int:
    """End a command whose result is one sentence."""
    if as_json:
        say_json(result)
    else:
        say(text)
    return 0


def size_of(count: int) -> str:
    power = 3 if count >= 2**30 else 2 if count >= 2**20 else 1
    return f"{count / 1024**power:,.1f} {'KMG'[power - 1]}iB"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
