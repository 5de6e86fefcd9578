"""Asks the running node about the mesh."""

from node import client
from node.memory.tools.call import Call, Reply
from node.memory.workspace.refusal import RefusedError
from protocol.errors import LoremeshError


def mesh_status(call: Call) -> Reply:
    try:
        status = client.call(call.home, "status")
    except client.NotRunningError as error:
        text = f"{error}\nMemory works meanwhile, and vault changes go out when it starts."
        return Reply(text, {"running": False})
    rows = [_row(status["node"], " (this node)"), *map(_row, status["peers"])]
    vault = "Vault: {files} files, {conflicts} conflicts, {held} held".format(**status["vault"])
    return Reply("\n".join([*rows, vault]), {"running": True, **status})


def _row(node: dict[str, object], remark: str = "") -> str:
    role = ", read-only" if node["role"] == "read-only" else ""
    paused = ", sync paused" if node["paused"] else ""
    return f"{node['name']}{remark}: {node['state']}{role}{paused}, score {node['score']}"


def require_writer(call: Call) -> None:
    """Refuse to write in a read-only member's vault, where the note would only be held."""
    if call.home.read_only.exists():
        raise RefusedError(
            "read-only",
            "This node is a read-only member of its mesh, so it cannot write to the vault. "
            "Keep it in your own memory, or tell your owner.",
        )


def why_sync_is_stopped(call: Call) -> str | None:
    """Why a save would not reach the other members now, if it would not."""
    try:
        reason: str | None = client.call(call.home, "sync_stopped")["reason"]
    except LoremeshError as error:
        return str(error)
    return reason
