"""Which paths a vault's history may hold. Scanner and receiver obey the same rules."""

import re
import unicodedata
from functools import lru_cache

from protocol import limits
from protocol.obsidian import SETTINGS_FOLDERS, is_setting

_IGNORED_BY_HFS = "\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff"
_DOT_PATH = re.compile(rf"(?:^|/)[{_IGNORED_BY_HFS}]*\.")
_DOTTED = "a name in it starts with a dot"
# Names that Windows reads as .git or .gitmodules, which git therefore refuses.
_GIT_ALIAS = re.compile(
    r"\\\.git|(?:^|[/\\])(?:git\w{0,3}|g(?:i(?:7\w{0,3})?)?)?~\d+[ .]*(?:$|[:/\\])", re.IGNORECASE
)


def normal(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def is_dot_path(path: str) -> bool:
    return path.startswith(".") or "/." in path


def is_hidden(path: str) -> bool:
    """Whether it is a dot-path that no node looks at: any but Obsidian's settings."""
    return is_dot_path(path) and not is_setting(path) and path not in SETTINGS_FOLDERS


def note_fault(path: str) -> str | None:
    """Why this path cannot be a note's or its folder's, or None."""
    return _DOTTED if is_setting(path) else path_fault(path)


@lru_cache(maxsize=8)  # a scan asks about each path a few times over
def path_fault(path: str) -> str | None:
    """Why this path can never sync, or None."""
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        return "its name is not UTF-8"
    names = encoded.split(b"/")
    if len(encoded) > limits.PATH_BYTES or max(map(len, names)) > limits.NAME_BYTES:
        return f"its path is over {limits.PATH_BYTES} bytes, or a name over {limits.NAME_BYTES}"
    if len(names) > limits.PATH_DEPTH + 1:
        return f"it is more than {limits.PATH_DEPTH} folders deep"
    if not all(names) or "\0" in path:
        return "it is not a path inside the vault"
    if _DOT_PATH.search(path[1:] if is_setting(path) else path):
        return _DOTTED
    if ("~" in path or "\\" in path) and _GIT_ALIAS.search(path):
        return "git reserves its name"
    return None


def folders_of(path: str) -> list[str]:
    """The folders above a path, outermost first."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(1, len(names))]


def is_within(path: str, top: str) -> bool:
    """Whether a path is `top` or lies below it; "" is the whole vault."""
    return not top or f"{path}/".startswith(f"{top}/")
