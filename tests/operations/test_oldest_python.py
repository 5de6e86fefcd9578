"""Faults of the oldest Python that users have (Debian 12's, 3.11.2), which a newer one hides."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_pattern_repeats_a_group_possessively():
    """There `(?:a|b(?=c))*+` can match too much. `(?>(?:a|b(?=c))*)` means the same, and works."""
    sources = (path for top in ("node", "protocol", "vault") for path in (ROOT / top).rglob("*.py"))
    assert [path for path in sources if POSSESSIVE_GROUP.search(path.read_text())] == []
