"""Tools for the shared vault."""

import os
from functools import partial
from typing import Annotated

from msgspec import Meta

from node.memory.search.library import TEXT
from node.memory.tools.call import Call, Reply, Text, decoded, required
from node.memory.tools.held import why_held
from node.memory.tools.markdown import lines_of
from node.memory.tools.rate import counted
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.audit import content_hash
from node.memory.write.rewrite import append, rewrite
from protocol.formats.text import join_lines, splice, split_lines
from protocol.paths import path_fault
from protocol.workspace_limits import LISTED_NOTES, TOOL_FILE_BYTES
from vault.folder.ignore import IGNORE_FILE, Ignore
from vault.folder.tree import OWN, FolderGoneError
from vault.history.last_author import Catalog

NotePath = Annotated[str, Meta(description="Relative to the vault, such as projects/plan.md")]


def lore_read(call: Call, path: NotePath = "") -> Reply:
    path = _plain(call, path) if path.strip("./") else ""
    place = inside(call.agent.vault, path) if path else call.agent.vault
    if place.is_dir():
        with os.scandir(place) as entries:
            shown = (entry for entry in entries if entry.name[0] != "." and not entry.is_symlink())
            names = sorted(decoded(os.fsencode(e.name)) + "/" * e.is_dir() for e in shown)
        more = [f"... and {len(names) - LISTED_NOTES} more; use search."] * (
            len(names) > LISTED_NOTES
        )
        listing = "\n".join(names[:LISTED_NOTES] + more) or "The folder is empty."
        return Reply(listing, {"path": path, "entries": names[:LISTED_NOTES], "total": len(names)})
    data = read_plain(place, TOOL_FILE_BYTES)
    if data is None:
        raise RefusedError("missing", f"The vault has no {path}. Try search.")
    if b"\0" in data:
        raise RefusedError("content", f"{path} is not a text file.")
    call.entry.hash = digest = content_hash(data)
    node = Catalog(call.home.index).authors([path]).get(path, call.config.name)
    return Reply(
        f"[{path}, last written by {node}, hash {digest}]\n{decoded(data)}",
        {"path": path, "node": node, "hash": digest, "content": decoded(data)},
    )


def lore_write(
    call: Call,
    path: NotePath,
    content: Text,
    expected_hash: Annotated[
        str, Meta(description="The hash from lore_read, to replace the note. Omit it to append")
    ] = "",
) -> Reply:
    path = _plain(call, path)
    if not path.lower().endswith(TEXT):
        raise RefusedError("sandbox", f"{path} is not a note's name. End it in .md.")
    place = inside(call.agent.vault, path)
    if call.home.store.exists() and not (call.agent.vault / OWN).is_dir():
        raise FolderGoneError(call.agent.vault)  # such as an empty mount point
    ignored = Ignore(decoded(read_plain((call.agent.vault / IGNORE_FILE).resolve()) or b""))

    def change(old: bytes | None) -> bytes:
        if expected_hash and expected_hash != content_hash(old):
            raise RefusedError(
                "changed", f"{path} is not as you read it. Read it again, then redo your change."
            )
        lines = [content] if expected_hash else split_lines(old or b"")
        if not expected_hash:
            splice(lines, len(lines), len(lines), _addition(content))
        call.screen(path, old, new := join_lines(lines))
        return new

    with counted(call.home, call.config):
        if expected_hash:
            # While the node is stopped, the text that goes may be in no commit.
            keep = partial(call.agent.writer.keep, f"@vault/{path}")
            old, new = rewrite(place, change, keep)
        else:
            old = read_plain(place, TOOL_FILE_BYTES)
            new = change(old)
            place.parent.mkdir(parents=True, exist_ok=True)
            append(place, new[len(old or b"") :])
    call.agent.library.wrote(path)
    call.entry.previous_hash, call.entry.hash = content_hash(old), content_hash(new)
    if ignored.file(path):
        call.warnings.append(f"It stays on this machine, as {IGNORE_FILE} leaves it out.")
    if held := why_held(call, path, old or b"", new or b""):
        call.warnings.append(
            f"It will be held on this machine, as {held}. "
            "The owner can let it go with `loremesh release`."
        )
    return Reply(
        f"Wrote {path} in the vault (hash {call.entry.hash}).",
        {"path": path, "hash": call.entry.hash, "held": held},
    )


def _addition(content: str) -> list[str]:
    """A leading line break asks for a blank line."""
    return [""] * content.startswith(("\r", "\n")) + lines_of(required("content", content))


def _plain(call: Call, path: str) -> str:
    path = path.strip().removeprefix("./").removesuffix("/")
    call.about(f"@vault/{path}")
    if fault := path_fault(path):
        raise RefusedError("sandbox", f"{path!r} cannot be in the vault: {fault}.")
    return path
