"""What a tool may not put in a file, and what it is warned about."""

import re
from collections import Counter

from node.memory.workspace.refusal import RefusedError
from protocol.formats.code import code_in
from vault.guards.secrets import credentials

_FLAGS = re.IGNORECASE | re.ASCII
_SUSPECT = re.compile(r"<script(?![\w-])|\b(?:eval|exec)\(", _FLAGS)
_LIKELY_SECRET = re.compile(
    r"""(?:api[_ -]?key|secret|token|password)["'*]{0,2} {0,3}[:=][ "'`*]{0,6}[\w+/=-]{20}""",
    _FLAGS,
)


def screen(old: str, new: str) -> list[str]:
    """Warnings about what `new` adds to `old`. What the owner put there earlier is their own."""
    added = "\n".join(Counter(new.splitlines()) - Counter(old.splitlines()))
    if "\0" in added:
        raise RefusedError("content", "The text holds a NUL character, so it is not a note.")
    found: Counter[str] = Counter()
    if _SUSPECT.search(added if new.startswith(old) else new):
        found = _outside_code(new) - _outside_code(old)
    for mark, what in (("<script", "a script tag"), ("eval(", "an eval( call")):
        if found[mark]:
            raise RefusedError(
                "content", f"The text holds {what}. To quote code, put it in backticks or a fence."
            )
    warnings = ["The text holds an exec( call outside a code block."] if found["exec("] else []
    if _LIKELY_SECRET.search(added) or credentials(added.encode(errors="replace")):
        warnings.append("The text seems to hold a credential. Note where it is kept instead.")
    return warnings


def _outside_code(text: str) -> Counter[str]:
    """Count the suspect marks that are not quoted as code. An unclear case counts."""
    if not (everywhere := _suspects(text)):
        return everywhere
    return everywhere - _suspects("\n".join(code_in(text)))


def _suspects(text: str) -> Counter[str]:
    return Counter(map(str.lower, _SUSPECT.findall(text)))
