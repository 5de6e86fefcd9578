"""Decides whether a file's content may leave this node."""

from collections.abc import Callable, Container

from vault.capture.content import Sample
from vault.capture.private_copies import Copies
from vault.folder.records import Hold
from vault.guards.secrets import credentials, private_name


def privacy_hold(
    path: str,
    sample: Sample,
    *,
    name_is_shared: bool,
    private_blobs: Container[str],
    copies: Copies,
    shared_before: Callable[[], bytes],
) -> Hold | None:
    """What the mesh already has, be it the name or the credential, is not held again."""
    if sample.blob in private_blobs:
        copies.add(sample.blob, sample.data or b"")
        reason = "It is a copy of, or a link to, a private file of the workspace."
    elif copies and sample.data and copies.are_in(sample.data, shared_before()):
        reason = "It holds much of a private file of the workspace that was copied into the vault."
    elif private_name(path) and not name_is_shared:
        reason = "It bears the name of a private memory file."
    elif sample.credentials and sample.credentials - credentials(shared_before()):
        reason = "It holds a credential, such as a private key or a token."
    else:
        return None
    return Hold("private", reason, sample.stamp, sample.blob)
