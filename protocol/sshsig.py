"""OpenSSH's signature format (PROTOCOL.sshsig), which `git verify-commit` reads."""

import base64
import binascii
import hashlib

from protocol.errors import PeerError
from protocol.signing import Identity, verify


def _strings(*values: bytes) -> bytes:
    return b"".join(len(value).to_bytes(4) + value for value in values)


_ALGORITHM = b"ssh-ed25519"
_CONTEXT = _strings(b"git", b"", b"sha512")  # namespace, reserved, hash
_KEY_OFFSET = 33


def _message(payload: bytes) -> bytes:
    return b"SSHSIG" + _CONTEXT + _strings(hashlib.sha512(payload).digest())


def _armour(public_key: bytes, signature: bytes) -> bytes:
    key, proof = _strings(_ALGORITHM, public_key), _strings(_ALGORITHM, signature)
    blob = b"SSHSIG" + (1).to_bytes(4) + _strings(key) + _CONTEXT + _strings(proof)
    return b"-----BEGIN SSH SIGNATURE-----\n%b-----END SSH SIGNATURE-----" % base64.encodebytes(
        blob
    )


def sign(identity: Identity, payload: bytes) -> bytes:
    return _armour(identity.public_key, identity.private_key.sign(_message(payload)))


def signing_key(armoured: bytes, payload: bytes) -> bytes:
    """Check the signature and return the key that made it."""
    try:
        blob = base64.b64decode(b"".join(armoured.split(b"\n")[1:-1]))
    except binascii.Error:
        blob = b""
    public_key, signature = blob[_KEY_OFFSET : _KEY_OFFSET + 32], blob[-64:]
    if armoured != _armour(public_key, signature):
        raise PeerError("the commit's signature is malformed")
    verify(public_key, signature, _message(payload))
    return public_key


def allowed_signer(principal: str, public_key: bytes) -> str:
    key = base64.b64encode(_strings(_ALGORITHM, public_key)).decode()
    return f"{principal} ssh-ed25519 {key}\n"
