"""Invitation codes, and how each side proves that it knows one."""

import hashlib
import hmac
from typing import Literal

from protocol.errors import LoremeshError

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's base 32
_FORGIVEN = str.maketrans("OIL", "011", "- \t\r\n\u00a0\u2010\u2011\u2013\u2014")
_HINT, _CHECK = 3, 2
SECRET_BYTES = 20  # five bits of each are used


def _letters(data: bytes) -> str:
    return "".join(_ALPHABET[byte % 32] for byte in data)


def _check(letters: str) -> str:
    return _letters(hashlib.sha256(letters.encode()).digest()[:_CHECK])


def inviter_hint(node: str) -> str:
    """Opens a code, so that a joiner knows whom to ask."""
    return _letters(bytes.fromhex(node)[:_HINT])


def make_code(inviter: str, randomness: bytes) -> str:
    letters = inviter_hint(inviter) + _letters(randomness)
    letters += _check(letters)
    return "-".join(letters[start : start + 5] for start in range(0, len(letters), 5))


def read_code(typed: str) -> str:
    letters = typed.upper().translate(_FORGIVEN)
    whole = len(letters) == _HINT + SECRET_BYTES + _CHECK and letters.isascii()
    if not whole or _check(letters[:-_CHECK]) != letters[-_CHECK:]:
        raise LoremeshError(
            "That code is wrong: a character is mistyped or missing. "
            "Compare it with what `loremesh invite` printed."
        )
    return letters


def prove(code: str, side: Literal["joiner", "inviter"], inviter: bytes, joiner: bytes) -> bytes:
    """Covers both certificates, so a proof is worthless on any other connection."""
    both = hashlib.sha256(inviter).digest() + hashlib.sha256(joiner).digest()
    return hmac.digest(read_code(code).encode(), f"loremesh {side} 1\0".encode() + both, "sha256")
