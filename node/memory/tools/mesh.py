"""Asks the running node about the mesh."""

from node import client
from node.memory.tools.call import Call, Reply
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
    return f"{node['name']}{remark}: {node['state']}, score {node['score']}"


def why_sync_is_stopped(call: Call) -> str | None:
    """Why a save would not reach the other members now, if it would not."""
    if call.home.read_only.exists():
        return "This member can only read the vault, so the note stays on this machine."
    try:
        reason: str | None = client.call(call.home, "sync_stopped")["reason"]
    except LoremeshError as error:
        return str(error)
    return reason
