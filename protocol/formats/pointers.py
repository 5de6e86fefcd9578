"""References to daily files, as paths, Markdown links or wiki links."""

import re
from collections.abc import Iterator, Sequence

_NAME = r"(\d{4}-\d\d-\d\d(?:-notes)?)"
_BY_PATH = re.compile(rf"(?i)(?<![\w-])memory[/\\]{_NAME}(?:\.md\b|(?![\w-]|\.\w))")
_BESIDE = re.compile(rf"\]\(<?(?:\./)?{_NAME}\.md\b")


def daily_pointers(lines: Sequence[str], *, in_memory: bool) -> Iterator[tuple[int, str]]:
    """Each line that points at a file in memory/, with that file's name.

    A file that is `in_memory` itself can link by the name alone. A wiki link with no folder is
    left out, as it finds its file anywhere.
    """
    patterns = (_BY_PATH, _BESIDE) if in_memory else (_BY_PATH,)
    for start, line in enumerate(lines):
        for stem in dict.fromkeys(stem for pattern in patterns for stem in pattern.findall(line)):
            yield start, f"{stem}.md"
