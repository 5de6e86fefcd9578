"""Files that this node neither sends nor writes: editors' scratch files and `.loremeshignore`."""

import re
from collections.abc import Callable

from protocol.errors import LoremeshError
from protocol.paths import folders_of, normal

IGNORE_FILE = ".loremeshignore"
_SCRATCH = re.compile(
    r"(?:.*(?:~|\.tmp|\.tmp\.[\d.]+|\.swp|\.crswap|\.crdownload|___jb_(?:tmp|old)___)"
    r"|#.*#|~\$.*|Thumbs\.db|desktop\.ini|Icon\r)",
    re.DOTALL,
)


class Ignore:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self._check: Callable[[str], bool | None] | None = None
        if text.strip():
            from pathspec import GitIgnoreSpec

            try:
                spec = GitIgnoreSpec.from_lines(normal(text).splitlines())
            except (ValueError, re.error) as error:
                raise LoremeshError(
                    f"Sync is paused, as {IGNORE_FILE} has a pattern that cannot be read: {error}"
                ) from None
            self._check = lambda path: spec.check_file(path).include

    def folder(self, path: str) -> bool:
        return bool(self._check and self._check(f"{path}/"))

    def file(self, path: str) -> bool:
        if self._check:
            # As in git, nothing inside an ignored folder can be brought back.
            if any(map(self.folder, folders_of(path))):
                return True
            if (listed := self._check(path)) is not None:
                return listed
        return bool(_SCRATCH.fullmatch(path.rpartition("/")[2]))
