"""A node's key, and records signed with it."""

import hashlib
from typing import Any, Literal, TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from protocol.errors import PeerError

Purpose = Literal["evidence", "report", "roster"]
T = TypeVar("T")


def node_id(public_key: bytes) -> str:
    return hashlib.sha256(public_key).hexdigest()[:32]


def verify(public_key: bytes, signature: bytes, message: bytes) -> None:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, message)
    except (InvalidSignature, ValueError):
        raise PeerError("the signature does not match: it was changed after signing") from None


def _message(purpose: Purpose, body: object) -> bytes:
    return f"loremesh {purpose} 1\0".encode() + msgspec.json.encode(body, order="sorted")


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
            return msgspec.convert(self.body, kind)
        except (msgspec.MsgspecError, TypeError, RecursionError) as error:
            raise PeerError(f"the {purpose} is malformed: {error}") from None


class Identity:
    def __init__(self, private_key: Ed25519PrivateKey | None = None) -> None:
        self.private_key = private_key or Ed25519PrivateKey.generate()
        self.public_key = self.private_key.public_key().public_bytes_raw()
        self.id = node_id(self.public_key)

    def sign(self, purpose: Purpose, record: msgspec.Struct) -> Signed:
        body = msgspec.json.decode(msgspec.json.encode(record))
        return Signed(body, self.public_key, self.private_key.sign(_message(purpose, body)))
