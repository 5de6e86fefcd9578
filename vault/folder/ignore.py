"""Files that this node neither sends nor writes: editors' scratch files and `.loremeshignore`."""

import re
from collections.abc import Callable

from protocol.errors import LoremeshError
from protocol.paths import folders_of, is_dot_path, is_hidden, normal

IGNORE_FILE = ".loremeshignore"
_Check = Callable[[str], bool | None]  # ignored, brought back, or not mentioned
_SCRATCH = re.compile(
    r"(?:.*(?:~|\.tmp|\.tmp\.[\d.]+|\.swp|\.crswap|\.crdownload|___jb_(?:tmp|old)___)"
    r"|#.*#|~\$.*|Thumbs\.db|desktop\.ini|Icon\r)",
    re.DOTALL,
)


def patterns(text: str) -> list[str]:
    return [line for line in normal(text).splitlines() if line.strip() and line[0] != "#"]


def is_scratch(path: str) -> bool:
    return bool(_SCRATCH.fullmatch(path.rpartition("/")[2]))


class Ignore:
    """Ignores what any of these texts of the ignore file does."""

    def __init__(
        self, *texts: str, ignores_case: bool = False, with_settings: bool = False
    ) -> None:
        self.texts, self.ignores_case = list(texts), ignores_case
        self.with_settings = with_settings  # Obsidian's
        self._checks = [_compile(patterns(self._folded(text))) for text in texts or [""]]
        self.has_patterns = any(self._checks)

    def folder(self, path: str) -> bool:
        if is_dot_path(path) and not self.with_settings:
            return True
        return any(check and check(f"{self._folded(path)}/") for check in self._checks)

    def file(self, path: str) -> bool:
        if is_dot_path(path) and (is_hidden(path) or not self.with_settings):
            return True
        return any(self._ignores(check, path) for check in self._checks)

    def _ignores(self, check: _Check | None, path: str) -> bool:
        if check:
            # As in git, nothing inside an ignored folder can be brought back.
            if any(check(f"{folder}/") for folder in folders_of(self._folded(path))):
                return True
            if (is_listed := check(self._folded(path))) is not None:
                return is_listed
        return is_scratch(path)

    def _folded(self, text: str) -> str:
        """The text in lower case, if the disk ignores case: so does git there."""
        return text.lower() if self.ignores_case else text


def _compile(lines: list[str]) -> _Check | None:
    if not lines:
        return None
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error) as error:
        raise LoremeshError(
            f"Sync is paused, as {IGNORE_FILE} has a pattern that cannot be read: {error}"
        ) from None
    return lambda path: spec.check_file(path).include
