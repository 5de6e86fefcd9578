"""What a tool may not put in a file, and what it is warned about."""

import re
from collections import Counter

from node.memory.workspace.refusal import RefusedError
from protocol.formats.code import code_in
from vault.guards.secrets import credentials

_FLAGS = re.IGNORECASE | re.ASCII
_SUSPECT = re.compile(
    r"(?P<loading><script\s[^<>]{0,500}?\bsrc\s?=)|(?P<opening><script(?![\w-]))"
    r"|(?P<closing></script\b)|\b(?:(?P<eval>eval)|(?P<exec>exec))\((?!\))",
    _FLAGS,
)
# Prose mentions each of these too, so none is a reason to refuse it.
_WARNINGS = {"opening": "a script tag", "eval": "an eval( call", "exec": "an exec( call"}
_LIKELY_SECRET = re.compile(
    r"""(?:api[_ -]?key|secret|token|password)["'*]{0,2} {0,3}[:=][ "'`*]{0,6}[\w+/=-]{20}""",
    _FLAGS,
)


def screen(old: str, new: str) -> list[str]:
    """Warnings about what `new` adds to `old`. What the owner put there earlier is their own."""
    added = "\n".join(Counter(new.splitlines()) - Counter(old.splitlines()))
    if "\0" in added:
        raise RefusedError("content", "The text holds a NUL character, so it is not a note.")
    marks: Counter[str] = Counter()
    found: Counter[str] = Counter()
    if _SUSPECT.search(added if new.startswith(old) else new):
        marks = _outside_code(new)
        found = marks - _outside_code(old)
    whole_script = marks["opening"] and marks["closing"] and (found["opening"] or found["closing"])
    if found["loading"] or whole_script:
        raise RefusedError(
            "content", "The text holds a script. To quote code, put it in backticks or a fence."
        )
    warnings = [
        f"The text holds {what} outside a code block."
        for mark, what in _WARNINGS.items()
        if found[mark]
    ]
    if _LIKELY_SECRET.search(added) or credentials(added.encode(errors="replace")):
        warnings.append("The text seems to hold a credential. Note where it is kept instead.")
    return warnings


def _outside_code(text: str) -> Counter[str]:
    """Count the suspect marks that are not quoted as code. An unclear case counts."""
    if not (everywhere := _suspects(text)):
        return everywhere
    return everywhere - _suspects("\n".join(code_in(text)))


def _suspects(text: str) -> Counter[str]:
    return Counter(str(match.lastgroup) for match in _SUSPECT.finditer(text))
