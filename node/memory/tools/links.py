"""Finds the note or folder that a path, a [[wikilink]] or an alias means."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from node.memory.tools.call import decoded
from node.memory.workspace.layout import names_in
from node.memory.workspace.refusal import RefusedError
from protocol.formats.text import body_start
from protocol.limits import KIB
from protocol.paths import normal

SHOWN = 10
FRONTMATTER_BYTES = 16 * KIB
_WIKILINK = re.compile(r"!?\[\[([^\[\]|#]*?)\\?(?:[#|][^\n]*)?\]\]")  # a table spells | as \|
_ALIASES = re.compile(r"^alias(?:es)?[ \t]*:(.*(?:\n(?:[ \t-].*)?)*)", re.MULTILINE | re.IGNORECASE)
_ITEM = re.compile(r""""([^"]*)"|'((?:[^']|'')*)'|([^,\[\]\s][^,\[\]\n]*)""")


def link_target(typed: str) -> str:
    """The name in a wikilink, without its heading or label. Other text stays as it is."""
    link = _WIKILINK.fullmatch(typed.strip())
    return link[1].strip().lstrip("/") if link else typed


def as_on_disk(vault: Path, path: str) -> str:
    """Spell each step of a path as the file or folder that is there in another letter case.

    A `notes/` beside `Notes/` would be one folder on a Mac and two on Linux.
    """
    steps: list[str] = []
    for step in path.split("/"):
        names = names_in(vault.joinpath(*steps))
        twins = (name for name in names if _folded(name) == _folded(step))
        steps.append(step if step in names else next(twins, step))
    return "/".join(steps)


def find_by_name(vault: Path, name: str) -> str | None:
    """The path of the note with this name or else this alias, in any folder and letter case."""
    for path in (as_on_disk(vault, f"{name}.md"), as_on_disk(vault, name)):
        if os.path.lexists(vault / path):
            return path
    endings = (f"/{_folded(name)}.md", f"/{_folded(name)}")
    found = [path for path in _files(vault) if _folded(path).endswith(endings)]
    return _only(name, found) or find_by_alias(vault, name)


def find_by_alias(vault: Path, alias: str) -> str | None:
    notes = (path for path in _files(vault) if path.lower().endswith(".md"))
    wanted = _folded(alias)
    return _only(alias, [path for path in notes if wanted in _aliases(vault, path)])


def _only(name: str, found: list[str]) -> str | None:
    if len(found) > 1:
        opening = f"{len(found)} notes are called {name!r}. Give one of their paths:"
        raise RefusedError("ambiguous", "\n  ".join([opening, *sorted(found)[:SHOWN]]))
    return found[0] if found else None


def aliases_in(text: str) -> list[str]:
    """The aliases in a note's frontmatter, as a list of lines, in brackets or with commas."""
    lines = text.splitlines()
    field = _ALIASES.search("\n".join(lines[1 : max(body_start(lines) - 1, 0)]))
    aliases = []
    for line in field[1].splitlines() if field else ():
        value = re.sub(r"\s#[^\"']*$", "", line).strip()  # without a comment
        is_item = value.startswith("- ")
        value = value.removeprefix("- ").strip()
        if is_item and not value.startswith(('"', "'")):
            aliases.append(value)  # its commas are its own
        else:
            for double, single, bare in _ITEM.findall(value):
                aliases.append(double or single.replace("''", "'") or bare.strip())
    return aliases


def _aliases(vault: Path, path: str) -> set[str]:
    with suppress(OSError), open(f"{vault}/{path}", "rb") as file:
        head = file.read(FRONTMATTER_BYTES)
        if b"alias" in head.lower():
            return set(map(_folded, aliases_in(decoded(head))))
    return set()


def _files(vault: Path) -> Iterator[str]:
    """The path of each regular file. Dot-paths and symlinks are no part of the vault."""
    folders = [""]
    while folders:
        folder = folders.pop()
        with suppress(OSError), os.scandir(vault / folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")
                elif entry.is_file(follow_symlinks=False):
                    yield folder + entry.name


def _folded(name: str) -> str:
    return normal(name).casefold()
