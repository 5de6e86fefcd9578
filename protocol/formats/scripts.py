"""References to the workspace's own scripts, in AGENTS.md and HEARTBEAT.md (§4)."""

import re
from collections.abc import Sequence

from protocol.formats.text import scan

_SCRIPT = re.compile(r"(?<![\w/.~$}\\-])(?:\./)?(bin/\w[A-Za-z0-9_./+-]*+)(?![<{$]|\*(?!\*))")


def script_references(lines: Sequence[str]) -> dict[str, int]:
    """Each workspace-relative bin/ path, with where it first appears. Commands may be fenced."""
    found: dict[str, int] = {}
    for line in scan(lines):
        if "bin/" in line.text:
            for path in _SCRIPT.findall(line.text):
                if not path.endswith("/") and "/../" not in path:
                    found.setdefault(path.rstrip("."), line.start)
    return found
