"""A node's key, and records signed with it."""

import hashlib
import math
from typing import Any, Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from protocol.errors import PeerError

Purpose = Literal["evidence", "report", "roster"]
T = TypeVar("T")
_DEPTH = 16


def node_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:32]


def verify(public_key: bytes, signature: bytes, message: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise PeerError("the signature does not match: it was changed after signing") from None


def _message(purpose: Purpose, body: object) -> bytes:
    return f"loremesh {purpose} 1\0".encode() + msgspec.json.encode(body, order="sorted")


def _is_plain(value: object, depth: int) -> bool:
    """Only such a body is read back from disk, and passed on, as the very thing that was signed."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(part, depth - 1) for part in parts)
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or isinstance(value, str | int)


class Signed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The body stays plain JSON, so a field from a newer release is still covered."""

    body: dict[str, Any]
    key: bytes
    signature: bytes

    @property
    def signer(self) -> str:
        return node_id(self.key)

    def open(self, purpose: Purpose, kind: type[T]) -> T:
        try:
            verify(self.key, self.signature, _message(purpose, self.body))
            if not _is_plain(self.body, _DEPTH):
                raise ValueError("it is nested too deeply, or is not plain JSON")
            return msgspec.convert(self.body, kind)
        except (msgspec.MsgspecError, TypeError, ValueError, RecursionError) as error:
            raise PeerError(f"the {purpose} is malformed: {str(error)[:200]}") from None


class Identity:
    def __init__(self, private_key: Ed25519PrivateKey | None = None) -> None:
        self.private_key = private_key or Ed25519PrivateKey.generate()
        self.public_key = self.private_key.public_key().public_bytes_raw()
        self.id = node_id(self.public_key)

    def sign(self, purpose: Purpose, record: msgspec.Struct) -> Signed:
        body = msgspec.json.decode(msgspec.json.encode(record))
        return Signed(body, self.public_key, self.private_key.sign(_message(purpose, body)))
