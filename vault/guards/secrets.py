"""Names and content that are held back, because replicated history cannot be taken back."""

import re

_PRIVATE_NAME = re.compile(
    r"(?:^|/)(?:SOUL|MEMORY"  # in capitals only: Memory.md is an ordinary note
    r"|(?i:memory/(?:\d{4}-\d\d-\d\d[^/]*|active-tasks|predictions)))(?i:\.md)\Z"
)
# Each starts with plain text, which lets the search skip through a note quickly.
_CREDENTIALS = [
    re.compile(pattern)
    for pattern in (
        rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        rb"(?>(?:[\s>]|\\[rn]|[A-Za-z-]{1,20}: [^\n]{0,200}\n){0,200})"
        rb"[A-Za-z0-9+/]{16}[A-Za-z0-9+/=\s>\\]{0,1000}",
        rb"gh[pousr]_[A-Za-z0-9]{36,}",
        rb"github_pat_\w{50,}",
        rb"glpat-[\w-]{20,}",
        rb"sk-(?<![A-Za-z0-9]sk-)(?:(?:ant|proj|svcacct|admin|or)-[\w-]{32,}|[A-Za-z0-9]{32,})",
        rb"k_live_(?<=[sr]k_live_)[A-Za-z0-9]{20,}",
        rb"xox[abprs]-\d{6,}-[\w-]{16,}",
        rb"A(?:[KS]IA(?<!\w....)[A-Z0-9]{16}\b|Iza(?<!\w....)[\w-]{35}(?![\w+/-])"
        rb"|GE-SECRET-KEY-1[A-Z0-9]{50,})",
        rb"hf_(?<!\whf_)[A-Za-z0-9]{34}\b",
        rb"npm_(?<!\wnpm_)[A-Za-z0-9]{36}\b",
        rb"pypi-AgE[\w-]{50,}",
        rb"tskey-[a-z]+-\w{8,}-\w{16,}",
        rb":AA(?<=\d{8}:AA)[\w-]{33}(?![\w-])",
    )
]
# Every one of them has sixteen such letters in a row, and most notes have none.
_TOKEN_LETTERS = bytes(bool(re.match(rb"[\w+/-]", bytes([byte]))) for byte in range(256))
_LONG_WORD = b"\1" * 16
_PLACEHOLDER = re.compile(rb"x{8}|X{8}|0{12}|(?i:example|your[_-]|placeholder|redacted)")


def private_name(path: str) -> bool:
    return bool(_PRIVATE_NAME.search(path))


def credentials(data: bytes) -> set[bytes]:
    if _LONG_WORD not in data.translate(_TOKEN_LETTERS):
        return set()
    found = {match for pattern in _CREDENTIALS for match in pattern.findall(data)}
    return {match for match in found if not _PLACEHOLDER.search(match)}
