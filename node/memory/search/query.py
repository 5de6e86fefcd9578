"""Text as the index holds it, and a person's words as an FTS5 query."""

import re
import unicodedata

from protocol.workspace_limits import QUERY_TERMS

TERM_TOKENS = 12  # a longer phrase adds cost and hardly any precision
_GAP = "\u200b"
# Han, kana and Thai are written without spaces, so each character is indexed as a word.
_UNSPACED = "\u0e01-\u0e30\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_TERM = re.compile(f"[{_UNSPACED}]+|[^\\s\0{_UNSPACED}]+")
_WORD = re.compile(r"[^\W_]")
_RUSSIAN = re.compile(r"([а-яё]{4,}?)(?:[ая]ми|[ое]го|[ое]му|[аеиоуыэюя]{0,2}[ймхвь]?)")
_FILLER = (
    "a an and are as at be by can did do does for from how i in is it my of on or that the this "
    "to was we what when where which who why with you в и на не о с что как"
)
_FILLERS = frozenset(_FILLER.split())


def indexed(text: str) -> str:
    """The text as the index holds it: decomposed, so that the tokenizer drops every accent."""
    if text.isascii():
        return text
    spaced = _UNSPACED_RUN.sub(lambda run: _GAP + _GAP.join(run[0]) + _GAP, text)
    return unicodedata.normalize("NFD", spaced)


def readable(snippet: str) -> str:
    return " ".join(unicodedata.normalize("NFC", snippet.replace(_GAP, "")).split())


def phrases(text: str) -> tuple[list[str], list[str]]:
    """The words as FTS5 phrases, and smaller ones to fall back on. Nothing acts as syntax."""
    found = _TERM.findall(unicodedata.normalize("NFC", text).lower())
    terms = list(dict.fromkeys(term.strip(".,;:!?\"'()«»") for term in found if _WORD.search(term)))
    terms = [term for term in terms if term not in _FILLERS] or terms
    # A run without spaces may be several words, which its pairs of characters stand in for.
    parts = [part for term in terms for part in _pairs(term)]
    return list(map(_phrase, terms[:QUERY_TERMS])), list(map(_phrase, parts[:QUERY_TERMS]))


def _pairs(term: str) -> list[str]:
    if len(term) > 2 and _UNSPACED_RUN.match(term):
        return [term[at : at + 2] for at in range(len(term) - 1)]
    return [term]


def _phrase(term: str) -> str:
    if russian := _RUSSIAN.fullmatch(term):  # the stemmer knows English only
        return f'"{indexed(russian[1])}"*'
    tokens = re.findall(r"(?:[^\W_]|[\u0300-\u036f])+", indexed(term))
    return f'"{" ".join(tokens[:TERM_TOKENS])}"'
