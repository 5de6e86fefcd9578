"""Names and content that are held back, because replicated history cannot be taken back."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from vault.guards.credential_forms import PREFIXED, UNPREFIXED

_PRIVATE_NAME = re.compile(
    r"(?:^|/)(?:SOUL|MEMORY"  # in capitals only: Memory.md is an ordinary note
    r"|(?i:memory/(?:\d{4}-\d\d-\d\d[^/]*|active-tasks|predictions)))(?i:\.md)\Z"
    r"|(?i:\.env(?:\.(?:local|dev|development|test|staging|prod|production|bak|old))*)\Z"
)
# Every credential has sixteen such letters in a row, and most notes have none.
_TOKEN_LETTERS = bytes(bool(re.match(rb"[\w+/-]", bytes([byte]))) for byte in range(256))
_LONG_WORD = b"\1" * 16
_PLACEHOLDER = re.compile(
    rb"x{8}|X{8}|0{12}|(?i:example|your[_-]|placeholder|redacted)"
    rb"|\A(?:[a-z]{1,15}[-_.])+[a-z]{0,15}\Z"  # words, such as glrt-runner-token-goes-here
)
_SHORT_PREFIX = 3  # letters and mark; one so short also ends words, as sk- does task-


class Sighting(NamedTuple):
    """Where a credential is. It holds nothing of the secret, so it may be shown."""

    line: int  # from 1
    kind: str  # such as "a GitHub token"


def private_name(path: str) -> bool:
    """Whether the name is that of a private memory file, or of a file of environment variables."""
    return bool(_PRIVATE_NAME.search(path))


def credentials(data: bytes) -> set[bytes]:
    """The credentials themselves, to compare with those of another version. Never show them."""
    return {secret for _, _, secret in _search(data)}


def sightings(data: bytes) -> dict[bytes, Sighting]:
    """Each credential, with the line and kind of its first appearance."""
    found: dict[bytes, Sighting] = {}
    line, counted = 1, 0
    for start, kind, secret in sorted(_search(data)):
        line += len(re.findall(rb"\r\n?|\n", data[counted:start]))
        counted = start
        found.setdefault(secret, Sighting(line, kind))
    return found


def _search(data: bytes) -> Iterator[tuple[int, str, bytes]]:
    """Each credential's offset, kind and bytes."""
    if _LONG_WORD not in data.translate(_TOKEN_LETTERS):
        return
    for pattern, forms in _searches():
        for match in pattern.finditer(data):
            group = match.lastindex or 1
            kind, prefix = forms[group - 1]
            if not _PLACEHOLDER.search(secret := prefix + match[group]):
                yield match.start(group), kind, secret


@cache
def _searches() -> list[tuple[re.Pattern[bytes], list[tuple[str, bytes]]]]:
    """The patterns to run, each with the kind and the prefix that go with each of its groups.

    A pass over the text for each prefix would be slow. So there is one for each mark that ends a
    prefix. It skips to that mark and, if a long word follows, looks behind it for the prefixes.
    """
    searches = [(re.compile(pattern.encode()), [(kind, b"")]) for kind, pattern in UNPREFIXED]
    prefixed = [(kind, p, rest) for kind, prefixes, rest in PREFIXED for p in prefixes.split()]
    for mark in sorted({prefix[-1] for _, prefix, _ in prefixed}):
        forms = [form for form in prefixed if form[1].endswith(mark)]
        choices = "|".join(f"{_just_after(prefix)}({rest})" for _, prefix, rest in forms)
        # Most marks fail this quick test of the two letters before them.
        first, second = ("".join({prefix[at] for _, prefix, _ in forms}) for at in (-3, -2))
        likely = rf"(?<=[{first}][{second}].)(?=[\w+/.%-]{{20}})"
        pattern = f"{re.escape(mark)}{likely}(?:{choices})"
        kinds = [(kind, prefix.encode()) for kind, prefix, _ in forms]
        searches.append((re.compile(pattern.encode()), kinds))
    return searches


def _just_after(prefix: str) -> str:
    """A pattern that holds at the end of the prefix. A short one must also start a word."""
    text = re.escape(prefix)
    if len(prefix) > _SHORT_PREFIX:
        return f"(?<={text})"
    return rf"(?<={text})(?:(?<![A-Za-z0-9]{text})|(?<=\\[nt]{text}))"
