"""Adds a lesson or note to this node's own note in the vault, such as lessons/desk.md."""

import re

from node.memory.tools.call import Call, Reply, decoded
from node.memory.tools.links import as_on_disk
from node.memory.tools.lore import lore_write
from node.memory.tools.markdown import bullet, lines_of
from node.memory.tools.mesh import require_writer
from node.memory.workspace.reading import inside, read_plain
from node.memory.write.fingerprints import Fingerprints


def own_note_in(call: Call, folder: str) -> str:
    """The path of this node's note in a folder. A node's name may hold what a file's cannot."""
    name = re.sub(r"[/\\]|^\.", "-", call.config.name)
    return f"{folder}/{name}.md"


def add_to_vault(call: Call, path: str, text: str, *, dry_run: bool = False) -> Reply:
    """Add the text to a note as a list item, unless the note has it already."""
    require_writer(call)
    path, item = as_on_disk(call.agent.vault, path), "\n".join(bullet(text))
    present = decoded(read_plain(inside(call.agent.vault, path)) or b"")
    data = {"path": path, "text": item, "shared": False}
    if f"\n{item}\n" in "\n".join(["", *lines_of(present), ""]):
        return Reply(f"{path} has this already:\n{item}", data)
    if dry_run:
        return Reply(f"Would add to {path} in the vault:\n{item}", data)
    Fingerprints(call.home).share(item)
    written = lore_write(call, path, item).data
    data |= {"shared": True, "held": written["held"]}
    reply = Reply(f"Added to {path} in the vault:\n{item}", data)
    for notice in written.get("notices", ()):
        reply.add_notice(notice)
    return reply
