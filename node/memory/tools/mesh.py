"""The tool that asks the running node about the mesh."""

from node import client
from node.memory.tools.call import Call, Reply


def mesh_status(call: Call) -> Reply:
    try:
        status = client.call(call.home, "status")
    except client.NotRunningError as error:
        text = f"{error}\nMemory works meanwhile, and vault changes go out when it starts."
        return Reply(text, {"running": False})
    rows = [
        f"{node['name']}{role}: {node['state']}, score {node['score']}"
        for node, role in ((status["node"], " (this node)"), *((p, "") for p in status["peers"]))
    ]
    vault = "Vault: {files} files, {conflicts} conflicts, {held} held".format(**status["vault"])
    return Reply("\n".join([*rows, vault]), {"running": True, **status})
