"""Tells an agent that a note which it wrote will not leave this machine."""

from node.memory.tools.call import Call
from protocol.commits import object_id
from vault.guards.privacy import Shared, screen, why_private
from vault.history.last_author import Catalog


def why_held(call: Call, path: str, old: bytes, new: bytes) -> str | None:
    """Why the node will hold the note, as a clause, by the node's own rules."""
    private, shared = call.agent.private_files.texts(), None
    if blob := Catalog(call.home.index).blob(path):
        # What the file held before counts as shared only if history has it.
        shared = Shared(path, blob, lambda: [old] if object_id("blob", old) == blob else [])
    return why_private(path, object_id("blob", new), screen([new], private.lines), private, shared)
