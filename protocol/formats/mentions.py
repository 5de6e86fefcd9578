"""Mentions: `@pi` in a line calls on the member named pi."""

import re
from collections.abc import Callable, Mapping

from protocol.paths import normal

# Letters of the scripts that put spaces between words. In the others, text may touch a mention.
_LETTER = "0-9A-Za-z_\u00c0-\u058f"
ID_CHARS = 8


def mention_finder(names: Mapping[str, str]) -> Callable[[str], set[str]]:
    """Make a function that gives the ids mentioned in a line, from each member's id and name.

    A member answers to its name in any letter case, and to the start of its id. `user@pi`,
    `@pi.example`, `@pi/package` and `@pi-2` are not mentions of pi.
    """
    called: dict[str, set[str]] = {}
    for node, name in names.items():
        for spelling in (name, name.replace(" ", "-"), node[:ID_CHARS]):
            called.setdefault(normal(spelling).casefold(), set()).add(node)
    longest_first = "|".join(map(re.escape, sorted(called, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![{_LETTER}/])@({longest_first})(?![-./@]?[{_LETTER}])")

    def mentioned(line: str) -> set[str]:
        found = pattern.findall(normal(line).casefold()) if called and "@" in line else []
        return {node for spelling in found for node in called[spelling]}

    return mentioned
