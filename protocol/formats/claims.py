"""Entries that say the same thing, or opposite things.

A false finding costs the owner points, so only plain cases count. docs/workspace.md has the limits.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date

from protocol.formats.dates import without_dates
from protocol.formats.memory import HEADINGS, MemoryEntry
from protocol.workspace_limits import CLAIM_CHARS

_CORE = re.compile(r"\[core[ -]preference\]", re.IGNORECASE)
_TOKEN = re.compile(r"[^\W_]+(?:[.'/:@-][^\W_]+)*[+#%]*")
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()\s]*\)")
_QUOTATION = re.compile(rf"{_LINK.pattern}|`[^`]*`")
_SUBJECT = re.compile(
    r"(.{1,60}?)(:\s|：|\s=\s|\s(?:is|are|lives in|listens on|runs on port)\s)(.+)"
)
_ARTICLES = {"the", "a", "an"}
_FILLERS = _ARTICLES | {"do", "does", "always", "now", "still", "anymore", "longer"}
_NEGATIONS = {"not", "no", "never", "не"}
_OPPOSITES = {"disabled": "enabled", "false": "true", "dislike": "like", "hate": "love"}
_OPPOSITES |= {"light": "dark", "space": "tab"}
# Nouns that have one value at a time, and words that make a noun so.
_SINGLE = re.compile(
    r"\b(?:preferred|favou?rite|default|primary)\b|\b(?:name|time ?zone|port|version|address|ip|url"
    r"|host|hostname|email|birthday|age|city|location|region|editor|shell|os|branch|database|target"
    r"|theme|colou?r|budget|limit|owner|deadline|language|model|provider)$"
)
# Labels that head any number of unrelated entries.
_OPEN_LABEL = re.compile(
    r"(?:^| )(?:note|todo|to do|done|idea|decision|decided|lesson|update|task|fix|bug|issue|pr|fact"
    r"|reminder|tip|question|goal|like|love|dislike|use|preference|prefer|project|rule|important"
    r"|warning|see|link|next|learn|add|complete|ship|release|deploy|merge|met|read|meeting|friend"
    r"|skill|hobby|interest|tool|pet|contact|example|source|error|commit|install)(?:e?s|p?e?d)?$"
)


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", _LINK.sub(r"\1", _CORE.sub("", text)))
    text = re.sub(r"[*`]|^\[[ xX]\]|</?[A-Za-z]{1,12} ?/?>", "", without_dates(text))
    return text.casefold().replace("’", "'").strip(" ()[]:—–-")


def essence(text: str) -> str:
    """What an entry says, without case, markup or dates."""
    return " ".join(_TOKEN.findall(_plain(text)))


def duplicates(entries: Sequence[MemoryEntry]) -> Iterator[tuple[MemoryEntry, MemoryEntry]]:
    """Each entry that repeats an earlier one, with that one."""
    seen: dict[tuple[str, str], MemoryEntry] = {}
    for entry in _statements(entries):
        said = essence(entry.text)
        # "Status: done" is another fact under each heading, but a sentence stands on its own.
        topic = "" if said.count(" ") >= 3 and ": " not in _plain(entry.text) else entry.topic
        if said and (first := seen.setdefault((topic, said), entry)) is not entry:
            yield entry, first


def contradictions(
    entries: Sequence[MemoryEntry],
) -> Iterator[tuple[MemoryEntry, MemoryEntry, str]]:
    """Each entry that loses to another by §2.1, with the winner and why it wins."""
    groups: dict[tuple[str, str], list[tuple[MemoryEntry, set[str]]]] = {}
    for entry in _statements(entries):
        short = "\n" not in entry.text and len(entry.text) <= CLAIM_CHARS
        if short and not _QUOTATION.fullmatch(entry.text):
            for subject, value in _claims(_plain(entry.text)):
                groups.setdefault((entry.topic, subject), []).append((entry, value))
    reported = set()
    for group in groups.values():
        winner, right = max(group, key=lambda claim: _rank(claim[0]))
        for entry, value in group:
            if not (value <= right or right <= value) and entry.start not in reported:
                reported.add(entry.start)
                yield entry, winner, _why(winner, entry)


def _statements(entries: Sequence[MemoryEntry]) -> Iterator[MemoryEntry]:
    """The entries that state something: not a list's label, nor the index of the archive."""
    for entry in entries:
        label = not entry.listed and entry.text.rstrip("*_").endswith(":")
        if not label and entry.section != "archive reference":
            yield entry


def _claims(text: str) -> Iterator[tuple[str, set[str]]]:
    """Subjects with their values. The whole sentence is a subject too, whose value is yes or no."""
    text = re.sub(r"\b(?:can't|cannot)", "can not", text).replace("won't", "will not")
    text = text.replace("n't", " not")
    tokens = [token.removesuffix("s") for token in _TOKEN.findall(text) if token not in _FILLERS]
    flips = sum(token in _NEGATIONS or token in _OPPOSITES for token in tokens)
    core = [_OPPOSITES.get(token, token) for token in tokens if token not in _NEGATIONS]
    if len(core) > 1:
        yield " ".join(core) + "?", {"no" if flips % 2 else "yes"}
    if not (match := _SUBJECT.match(text)) or _NEGATIONS & set(tokens):
        return
    subject = " ".join(token for token in _TOKEN.findall(match[1]) if token not in _ARTICLES)
    verb, value = match[2].strip(), set(_TOKEN.findall(match[3])) - _FILLERS
    if not value or not subject[:1].isalpha() or _OPEN_LABEL.search(subject):
        return
    one_word = len(value) == 1 and (verb not in ("is", "are") or min(value)[0].isdigit())
    named = _SINGLE.search(subject) and len(value) <= 3 and not _describes(verb, match[3])
    if " " in verb:
        yield f"{subject} {verb}", value
    elif one_word or named:
        yield subject, value


def _describes(verb: str, value: str) -> bool:
    """Whether the value describes its subject: "is slow" does not say which database it is."""
    pattern = r"(?:an?|in|on|at|too|very|down|up|slow|fast|big|small|full|\w+(?:ing|[^r]ed))\b"
    return verb in ("is", "are") and bool(re.match(pattern, value))


def _rank(entry: MemoryEntry) -> tuple[bool, date, int, int]:
    section = [*HEADINGS, ""].index(entry.section)
    return bool(_CORE.search(entry.text)), entry.day or date.min, -section, entry.start


def _why(winner: MemoryEntry, loser: MemoryEntry) -> str:
    reasons = (
        "it is marked [core preference]",
        "it is the most recent" if loser.day else "it is the one with a date",
        "it is in the more recent section",
        "it was written later in the file",
    )
    ranks = zip(reasons, _rank(winner), _rank(loser), strict=True)
    return next(reason for reason, ours, theirs in ranks if ours != theirs)
