"""Seeded vaults, the same for every tool."""

import os
import random
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

Files = dict[str, bytes]
NOTE_FOLDERS = ("part-", "notes/")  # how the paths from `make_notes` start
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
_NOTES_PER_FOLDER, _FOLDERS_PER_FOLDER = 25, 20


def make_notes(count: int, *, flat: bool = False) -> Files:
    """Notes of 0.5 to 8 KB, whose words follow Zipf's law so that they compress like prose."""
    chance = random.Random(1)
    words = ["".join(chance.choices(_SYLLABLES, k=1 + n % 4)) for n in range(20_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    lines = [
        " ".join(chance.choices(words, cum_weights=weights, k=12)).encode() + b".\n"
        for _ in range(min(count * 60, 50_000))
    ]
    notes = {}
    for number in range(count):
        area, topic = divmod(number // _NOTES_PER_FOLDER, _FOLDERS_PER_FOLDER)
        folder = "notes" if flat else f"part-{area // 10}/area-{area}/topic-{topic}"
        size = chance.randint(500, 8000)
        text = b"# Note %d\n\n" % number + b"".join(chance.choices(lines, k=size // 40))
        notes[f"{folder}/note-{number}.md"] = text[: size - 1] + b"\n"
    return notes


def make_log(size: int) -> bytes:
    """Prose in which no line comes twice."""
    lines = b"".join(make_notes(size // 3000 + 1).values()).splitlines(keepends=True)
    return b"".join(b"- %d: %s" % pair for pair in enumerate(lines))[: size - 1] + b"\n"


def make_attachments(megabytes: int, seed: int) -> Files:
    """Incompressible, like photos and PDFs, at up to 10 MB each."""
    chance = random.Random(seed)
    sizes = [min(10, megabytes - at) for at in range(0, megabytes, 10)]
    return {f"media-{seed}/{n}.jpg": chance.randbytes(size * 10**6) for n, size in enumerate(sizes)}


def write_files(folder: Path, files: Mapping[str, bytes], *, truncate: bool = False) -> None:
    """Files only grow, so none needs truncating."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC * truncate
    for above in {os.path.dirname(path) for path in files}:
        os.makedirs(f"{folder}/{above}", exist_ok=True)
    for path, data in files.items():
        with open(os.open(f"{folder}/{path}", flags, 0o644), "wb") as file:
            file.write(data)
