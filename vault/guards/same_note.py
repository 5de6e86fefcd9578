"""Tells, by names and texts, whether a file is another one renamed. Pure."""

import posixpath
import re

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
_DATE = re.compile(
    r"\d{4}[-_. ]?W?\d\d|\d\d?[-_.]\d\d?[-_.]\d\d|\d[月월] ?\d"
    rf"|\b{_MONTH}[-_. ]*\d|\d(?:st|nd|rd|th)?[-_. ]*{_MONTH}"
    r"|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b",
    re.IGNORECASE,
)
_DATE_IN_FOLDERS = re.compile(r"\d{4}[-/]\d\d?[^/]*/\d\d?\.\w+\Z")  # as in 2026/03/01.md
_WORD = re.compile(r"[^\W\d_]{3}")
_FRONTMATTER = re.compile(rb"\A(?:\xef\xbb\xbf)?---\r?\n.*?\n---", re.DOTALL)
_SKELETON = re.compile(rb"#+ .*|[-*+>_=\s\[\]]*|.*:\**")  # a heading, an empty item or a label
_TEMPORARY = re.compile(r"te?mp(?![a-z])", re.IGNORECASE)


def resembles(old: bytes, new: bytes, *, of_old: float, of_new: float) -> bool:
    """Whether the lines that they share make up these shares of each."""
    before, after = set(old.splitlines()), set(new.splitlines())
    shared = _length(before & after)
    return shared > 0 and shared >= max(of_old * _length(before), of_new * _length(after))


def may_share_a_template(old_path: str, new_path: str, old: bytes | None) -> bool:
    """Whether two notes could be alike only because one template made both."""
    if posixpath.basename(old_path) == posixpath.basename(new_path):
        return False
    return (is_dated(old_path) and is_dated(new_path)) or (old is not None and not _substance(old))


def is_dated(path: str) -> bool:
    """Whether a note is named for a day, a week or a month."""
    return bool(_DATE.search(posixpath.basename(path)) or _DATE_IN_FOLDERS.search(path))


def is_daily_note(path: str) -> bool:
    """Whether a note's name is only a date, so that two writers may well both start it."""
    stem, extension = posixpath.splitext(posixpath.basename(path))
    return extension == ".md" and is_dated(path) and not _WORD.search(_DATE.sub("", stem))


def is_another_note(old: bytes, new: bytes) -> bool:
    """Whether the new text keeps under half of what the old one said."""
    before = _substance(old)
    return 2 * _length(before & _substance(new)) < _length(before)


def is_backup_name(other: str, path: str) -> bool:
    """Whether a name is that of `path` with an ending added, such as `.bak`."""
    return other.startswith(path) and posixpath.splitext(other)[1] != posixpath.splitext(path)[1]


def is_stand_in(other: str, path: str) -> bool:
    """Whether a name looks like that of a temporary file on its way to being `path`."""
    stem, extension = posixpath.splitext(posixpath.basename(other))
    return extension != posixpath.splitext(path)[1] or bool(_TEMPORARY.search(stem))


def body(note: bytes) -> bytes:
    """A note without its frontmatter."""
    return _FRONTMATTER.sub(b"", note)


def _substance(data: bytes) -> set[bytes]:
    lines = map(bytes.strip, body(data).splitlines())
    return {line for line in lines if not _SKELETON.fullmatch(line)}


def _length(lines: set[bytes]) -> int:
    return sum(map(len, lines))
