"""Tells an agent that a note which it wrote will not leave this machine."""

from node.memory.tools.call import Call
from node.memory.write.fingerprints import blob_id
from vault.guards.secrets import credentials, private_name


def why_held(call: Call, path: str, new: bytes) -> str | None:
    from node.memory.write.private_blobs import PrivateFiles

    if private_name(path):
        return "it has the name of a private memory file"
    if credentials(new):
        return "it holds a credential"
    if blob_id(new) in PrivateFiles(call.home, call.config).blob_ids():
        return "it is a copy of a private memory file"
    return None
