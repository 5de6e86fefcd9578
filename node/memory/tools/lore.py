"""Tools for the shared vault."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from node.memory.search.shelves import TEXT
from node.memory.tools.call import Call, Reply, Text, decoded, required
from node.memory.tools.held import why_held
from node.memory.tools.links import as_on_disk, find_by_alias, find_by_name, link_target
from node.memory.tools.markdown import lines_of
from node.memory.tools.mesh import require_writer, why_sync_is_stopped
from node.memory.tools.pages import Limit, Offset, page_of
from node.memory.tools.rate import counted
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.audit import content_hash
from node.memory.write.rewrite import append, rewrite
from protocol.commits import object_id
from protocol.formats.text import join_lines, splice, split_lines
from protocol.paths import folders_of, note_fault
from protocol.workspace_limits import LISTED_NOTES, TOOL_FILE_BYTES
from vault.binding import Places
from vault.folder.holds import WAS_IGNORED
from vault.folder.ignore import IGNORE_FILE, Ignore
from vault.folder.stated import state_base
from vault.folder.tree import OWN, FolderGoneError
from vault.folder.withheld import Withheld
from vault.history.last_author import Catalog

NotePath = Annotated[str, Meta(description="Relative to the vault, such as projects/plan.md")]


def lore_read(
    call: Call,
    path: Annotated[str, Meta(description="A path in the vault, a [[wikilink]] or an alias")] = "",
    offset: Offset = 0,
    limit: Limit = 0,
) -> Reply:
    """Give a note with its hash and last writer, or list a folder."""
    path = _found(call, path)
    place = inside(call.agent.vault, path) if path else call.agent.vault
    if place.is_dir():
        return _listing(place, path)
    data = read_plain(place, TOOL_FILE_BYTES)
    if data is None:
        raise RefusedError("missing", f"The vault has no note {path!r}. Try search.")
    _keep_from_groups(call, path, data)
    if b"\0" in data:
        raise RefusedError("content", f"{path} is not a text file.")
    call.entry.hash = digest = content_hash(data)
    node = Catalog(call.home.index).authors([path]).get(path, call.config.name)
    page = page_of(call, decoded(data), offset, limit)
    found = {"path": path, "node": node, "hash": digest, "content": page.text}
    return Reply(
        f"[{path}, last written by {node}, hash {digest}]\n{page.shown()}",
        found | {"next_offset": page.next_offset},
    )


def _found(call: Call, typed: str) -> str:
    """The path that the caller means; empty for the vault itself."""
    if not (typed := _relative(call, typed)).strip("./"):
        return ""
    name = link_target(typed).strip()
    if note_fault(_trimmed(name)):  # an alias may hold what no path can
        return _plain(call, find_by_alias(call.agent.vault, name) or name)
    path = _plain(call, name)
    is_link = name != typed.strip()  # which means the note, even beside a folder of its name
    if is_link or not os.path.lexists(call.agent.vault / path):
        path = _plain(call, find_by_name(call.agent.vault, path) or path)
    return path


def _listing(folder: Path, path: str) -> Reply:
    with os.scandir(folder) as entries:
        names = sorted(
            decoded(os.fsencode(entry.name)) + ("/" if entry.is_dir() else "")
            for entry in entries
            if not (entry.name.startswith(".") or entry.is_symlink())
        )
    rows = names[:LISTED_NOTES]
    if len(names) > LISTED_NOTES:
        rows.append(f"... and {len(names) - LISTED_NOTES} more; use search.")
    data = {"path": path, "entries": names[:LISTED_NOTES], "total": len(names)}
    return Reply("\n".join(rows) or "The folder is empty.", data)


def lore_write(
    call: Call,
    path: NotePath,
    content: Text,
    expected_hash: Annotated[
        str, Meta(description="The hash from lore_read, to replace the note. Omit it to append")
    ] = "",
) -> Reply:
    """Add to a note, or replace it if it is still as the caller read it."""
    path = _plain(call, as_on_disk(call.agent.vault, _plain(call, _relative(call, path))))
    if not path.lower().endswith(TEXT):
        raise RefusedError("sandbox", f"{path} is not a note's name. End it in .md.")
    place = inside(call.agent.vault, path)
    if call.home.store.exists() and not (call.agent.vault / OWN).is_dir():
        raise FolderGoneError(call.agent.vault)  # such as an empty mount point
    if not (is_ignored := _is_ignored(call, path)):
        require_writer(call)

    def change(old: bytes | None) -> bytes:
        if old:
            _keep_from_groups(call, path, old)
        if expected_hash and expected_hash != content_hash(old):
            raise RefusedError(
                "changed", f"{path} is not as you read it. Read it again, then redo your change."
            )
        lines = [content] if expected_hash else split_lines(old or b"")
        if not expected_hash:
            splice(lines, len(lines), len(lines), _addition(content))
        call.screen(path, old, new := join_lines(lines))
        if expected_hash:
            state_base(call.agent.vault, path, new)  # or the node might take it for a stale save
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
    if is_ignored:
        call.warnings.append(f"It stays on this machine, as {IGNORE_FILE} leaves it out.")
    was_ignored = WAS_IGNORED in map(_withheld(call).holds.get, [path, *folders_of(path)])
    held = "it was ignored under another name" if was_ignored else None
    if held := held or why_held(call, path, old or b"", new or b""):
        call.warnings.append(
            f"It will be held on this machine, as {held}. "
            "The owner can let it go with `loremesh release`."
        )
    reply = Reply(
        f"Wrote {path} in the vault (hash {call.entry.hash}).",
        {"path": path, "hash": call.entry.hash, "held": held},
    )
    if reason := why_sync_is_stopped(call):
        reply.add_notice(f"Sync is stopped, so no other member has it yet. {reason}")
    return reply


def _withheld(call: Call) -> Withheld:
    return Withheld(Places(call.agent.vault, call.home.store, call.home.index).withheld)


def _is_ignored(call: Call, path: str) -> bool:
    """Whether the ignore file leaves a path out, or the rules that the node last took from it."""
    rules = read_plain((call.agent.vault / IGNORE_FILE).resolve()) or b""
    return Ignore(decoded(rules), *_withheld(call).ignore).file(path)


def stays_here(call: Call, path: str, data: bytes) -> bool:
    """Whether a note is kept from the other members, as a copy of MEMORY.md would be."""
    if _is_ignored(call, path) or {path, *folders_of(path)} & _withheld(call).holds.keys():
        return True
    if Catalog(call.home.index).blob(path) == object_id("blob", data):
        return False  # history has it, so there is no need to read the private files
    return bool(why_held(call, path, data, data))  # the node may not have seen it yet


def _keep_from_groups(call: Call, path: str, data: bytes) -> None:
    if call.caller.shared_only and stays_here(call, path, data):
        raise RefusedError("sandbox", f"{path} is not shared: it stays on this machine.")


def _addition(content: str) -> list[str]:
    """The lines to append. A leading line break asks for a blank line."""
    lines = lines_of(required("content", content))
    return ["", *lines] if content.startswith(("\r", "\n")) else lines


def _relative(call: Call, path: str) -> str:
    """The path without the vault's own, which the briefing gives and so agents often type."""
    rest = f"{path.strip()}/".removeprefix(f"{call.agent.vault}/")
    return rest.removesuffix("/")


def _trimmed(path: str) -> str:
    return path.strip().removeprefix("./").removesuffix("/")


def _plain(call: Call, path: str) -> str:
    """Refuse a path that cannot be in the vault, and name it in the audit log."""
    path = _trimmed(path)
    call.about(f"@vault/{path}")
    if fault := note_fault(path):
        raise RefusedError("sandbox", f"{path!r} cannot be in the vault: {fault}.")
    return path
