"""Entries that say opposite things, or may do. docs/workspace.md has the limits."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

from protocol.formats.claims import CORE_MARK, essence, statements
from protocol.formats.dates import without_dates
from protocol.formats.memory import HEADINGS, MemoryEntry
from protocol.workspace_limits import CLAIM_CHARS

_TOKEN = re.compile(r"(?:(?<!\w)[-−])?[^\W_]+(?:[.'/:@-][^\W_]+)*[+#%]*|[<>≤≥]")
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


class Contradiction(NamedTuple):
    loser: MemoryEntry
    winner: MemoryEntry
    why: str  # the winner wins
    certain: bool


def _plain(text: str) -> str:
    text = unicodedata.normalize("NFKC", _LINK.sub(r"\1", CORE_MARK.sub("", text)))
    text = re.sub(r"[*`]|^\[[ xX]\]|</?[A-Za-z]{1,12} ?/?>", "", without_dates(text))
    return text.casefold().replace("’", "'").strip(" ()[]:—–-")


def contradictions(entries: Sequence[MemoryEntry]) -> Iterator[Contradiction]:
    """Each entry that would lose to another by §2.1."""
    groups: dict[tuple[str, str], list[tuple[MemoryEntry, set[str]]]] = {}
    for entry in statements(entries):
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
                yield Contradiction(entry, winner, _why(winner, entry), _denies(entry, winner))


def _denies(one: MemoryEntry, other: MemoryEntry) -> bool:
    """Whether both cannot be true: they differ only by a "not", and no date marks a change."""
    if one.mentions or other.mentions:
        return False
    if (one.section, one.headings) != (other.section, other.headings):
        return False
    shorter, longer = sorted((_verb_stems(one), _verb_stems(other)), key=len)
    return "not" not in shorter and shorter == [word for word in longer if word != "not"] != longer


def _verb_stems(entry: MemoryEntry) -> list[str]:
    """The entry's words, such that "likes" and "doesn't like" differ only by "not"."""
    words = _spell_out_not(essence(entry.text)).split()
    return [word.removesuffix("s") for word in words if word not in ("do", "does")]


def _spell_out_not(text: str) -> str:
    text = re.sub(r"\b(?:can't|cannot)", "can not", text).replace("won't", "will not")
    return text.replace("n't", " not")


def _claims(text: str) -> Iterator[tuple[str, set[str]]]:
    """Subjects with their values. The whole sentence is a subject too, whose value is yes or no."""
    text = _spell_out_not(text)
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
    one_number = len(value) == 1 and min(value).lstrip("-−")[:1].isdigit()
    named = _SINGLE.search(subject) and len(value) <= 3 and not _describes(verb, match[3])
    if " " in verb:
        yield f"{subject} {verb}", value
    elif one_number or named:
        yield subject, value


def _describes(verb: str, value: str) -> bool:
    """Whether the value describes its subject: "is slow" does not say which database it is."""
    pattern = r"(?:an?|in|on|at|too|very|down|up|slow|fast|big|small|full|\w+(?:ing|[^r]ed))\b"
    return verb in ("is", "are") and bool(re.match(pattern, value))


def _rank(entry: MemoryEntry) -> tuple[bool, date, int, int]:
    section = [*HEADINGS, ""].index(entry.section)
    return bool(CORE_MARK.search(entry.text)), entry.day or date.min, -section, entry.start


def _why(winner: MemoryEntry, loser: MemoryEntry) -> str:
    reasons = (
        "it is marked [core preference]",
        "it is the most recent" if loser.day else "it is the one with a date",
        "it is in the more recent section",
        "it was written later in the file",
    )
    ranks = zip(reasons, _rank(winner), _rank(loser), strict=True)
    return next(reason for reason, ours, theirs in ranks if ours != theirs)
