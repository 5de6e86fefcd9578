"""MEMORY_SPEC.md (§7)."""

import re
from collections.abc import Sequence

from protocol.formats.text import labelled, scan
from protocol.versions import SpecVersion

_VERSION = re.compile(r"[\"'`*]*v?([0-9]{1,6})(?:\.([0-9]{1,6}))?(?:\.([0-9]{1,6}))?(?![\w]|\.\w)")


def declared_version(lines: Sequence[str]) -> SpecVersion | None:
    """The version on the first `Version:` line of the body or, failing that, the frontmatter."""
    body = list(scan(lines))
    texts = [line.text for line in body if not line.fenced]
    for text in (*texts, *lines[: body[0].start if body else len(lines)]):
        label = labelled(text)
        if label and label[0] == "version" and (match := _VERSION.match(text, label[1])):
            major, minor, patch = (int(number or 0) for number in match.groups())
            return major, minor, patch
    return None
