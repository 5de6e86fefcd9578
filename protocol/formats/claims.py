"""What an entry says, and which entries say the same.

Calling two facts one loses a fact. So only what is known to carry no meaning is set aside, and a
likeness that may mislead is marked as uncertain.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protocol.formats.dates import without_dates
from protocol.formats.memory import MemoryEntry

CORE_MARK = re.compile(r"\[core[ -]preference\]", re.IGNORECASE)
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*")
_ITALIC = re.compile(r"(?<!\S)([*_])([^\s*_][^*_\n]*)\1(?!\w)")
_STAMPS = (
    re.compile(r"\(([^()\n]{4,40})\)\.? *$", re.MULTILINE),  # Likes tea (2026-03-01)
    re.compile(r"\A[(\[]?([^()\[\]\n]{4,40}?)(?:[)\]]:?|:| [-–—]) "),  # 2026-03-01: Likes tea
)
_PROSE_WORD = re.compile(r"""[("“\[]?[^\W\d_]+(?:['-][^\W\d_]+)*[.,:;!?)"”\]]*""")
_PUNCTUATION = re.compile(r"""[()"“”]|[.,:;!](?!\S)|(?<!\S)[-–—](?!\S)""")
_ONLY_TAGS = re.compile(r"(?:</?[A-Za-z]{1,12} ?/?>\s*)+")


class Duplicate(NamedTuple):
    entry: MemoryEntry
    first: MemoryEntry
    certain: bool


def essence(text: str) -> str:
    """What a text says, without emphasis, the case of its words, a full stop or a date stamp.

    Signs, symbols, links and other dates stay, as does the case of units, options and paths.
    """
    return _read(text)[0]


def gist(text: str) -> str:
    """A looser form than `essence`, without any case or punctuation. It is fit only for a guess."""
    return _loosened(essence(text))


def duplicates(entries: Sequence[MemoryEntry]) -> Iterator[Duplicate]:
    """Each entry that repeats an earlier one, or may do so."""
    exact: dict[tuple[str, str], dict[str, MemoryEntry]] = {}  # then by date stamp
    alike: dict[tuple[str, str], MemoryEntry] = {}
    for entry in statements(entries):
        said, stamp = _read(entry.text)
        earlier = exact.setdefault((entry.headings, said), {})
        same = _same_fact(entry, stamp, earlier)
        earlier.setdefault(stamp, entry)
        # "Status: done" is another fact under each heading, but a sentence may stand on its own.
        topic = "" if said.count(" ") >= 3 and ": " not in said else entry.topic
        similar = alike.setdefault((topic, _loosened(said)), entry)
        if same:
            yield Duplicate(entry, same, certain=True)
        elif similar is not entry:
            yield Duplicate(entry, similar, certain=False)


def statements(entries: Sequence[MemoryEntry]) -> Iterator[MemoryEntry]:
    """The entries that state something: not a list's label, HTML, or the index of the archive."""
    for entry in entries:
        label = not entry.listed and entry.text.rstrip("*_").endswith(":")
        if not (label or entry.section == "archive reference" or _ONLY_TAGS.fullmatch(entry.text)):
            yield entry


def _same_fact(
    entry: MemoryEntry, stamp: str, earlier: dict[str, MemoryEntry]
) -> MemoryEntry | None:
    """Of the earlier entries in the same words, one that is surely the same fact.

    On two days they may be two events, unless one of them has been kept in Stable as lasting.
    """
    if not earlier:
        return None
    first = next(iter(earlier.values()))
    if not stamp or (first.section == "stable") != (entry.section == "stable"):
        return first
    return earlier.get(stamp) or earlier.get("")


def _read(text: str) -> tuple[str, str]:
    """The essence of a text, and its date stamp if it has one."""
    text = CORE_MARK.sub("", unicodedata.normalize("NFC", text)).replace("’", "'")
    text = _ITALIC.sub(r"\2", _BOLD.sub(r"\1", text)).replace("`", "").strip()
    stamp = ""
    for pattern in _STAMPS:
        if (found := pattern.search(text)) and not without_dates(found[1]).strip():
            stamp, text = found[1], f"{text[: found.start()]} {text[found.end() :]}"
            break
    words, after_number = [], False
    for word in re.sub(r"(?<=[^\s.])[.!。]\Z", "", text.rstrip()).split():
        words.append(word.casefold() if _PROSE_WORD.fullmatch(word) and not after_number else word)
        after_number = word[-1].isdigit()
    return " ".join(words), stamp


def _loosened(said: str) -> str:
    return " ".join(_PUNCTUATION.sub(" ", said).casefold().split())
