"""Reads a person's words as the terms to look for. Nothing in them acts as syntax."""

import re
import unicodedata
from dataclasses import dataclass, field

from node.memory.search.tokens import HANGUL, UNSPACED, folded, tokens
from protocol.workspace_limits import QUERY_TERMS

TERM_TOKENS = 12  # a longer phrase adds cost and hardly any precision
_WORD = re.compile(f"[{UNSPACED}]+|[^\\s,;!?—{UNSPACED}]+")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_EDGES = ".:\"'()[]*`«»“”‘’"
_CLITIC = re.compile(r"(?<=\w)['’](?:s|d|m|ll|re|ve)$")
# The stemmer knows English only. These two take the ending off a word of the query.
_RUSSIAN = re.compile(r"([а-яё]{4,}?)(?:[ая]ми|[ое]го|[ое]му|[аеиоуыэюя]{0,2}[ймхвь]?)")
_PARTICLE = "(?:에서|에게|한테|으로|부터|까지|처럼|보다|하고|이랑|[은는이가을를의에와과도로만랑])"
_KOREAN = re.compile(f"([{HANGUL}]{{2,}}?){_PARTICLE}{{1,2}}")
_SHORT_KOREAN = re.compile(f"([{HANGUL}]){_PARTICLE}{{1,2}}")
_FILLER = """
a about after all also am an and any anything are as at be been before being both but by can could
did didn't do does doesn't doing don't during each for from had happen happened has have having he
her hers herself him himself his how i if in into is isn't it its just kind kinds likely many may me
might much my no not of on or other our out over she should so some something such than that the
their them themselves then there these they this those to too type types up us very was we were what
when where whether which while who whom whose why will with would you your
а был была были было в где для же за и из к как какая какие какой когда кто ли мы на не о об он она
они от по почему с сколько у что это я
누가 누구 무엇 뭐 어디 어떻게 언제 왜
"""
_FILLERS = frozenset(_FILLER.split())


@dataclass(frozen=True)
class Term:
    """Tokens that must stand together."""

    tokens: str  # each followed by a space, but for a last one that is only the start of a token
    is_filler: bool = False  # such as "the": it tells hits apart, but finds none
    parts: tuple["Term", ...] = ()  # what to look for if no note has the whole
    typed: str = field(default="", compare=False)  # the word in lower case

    @property
    def phrase(self) -> str:
        """The term in FTS5's syntax. Tokens hold no quotes."""
        return f'"{self.tokens}"' if self.tokens.endswith(" ") else f'"{self.tokens}"*'


def terms_of(query: str) -> list[Term]:
    """The query's terms, in its order. If all its words are fillers, none counts as one."""
    terms: list[Term] = []
    wanted: set[Term] = set()
    for place, word in enumerate(_WORD.findall(unicodedata.normalize("NFC", query))):
        is_name = place > 0 and word[0].isupper() and len(word) > 1  # such as Will, May or US
        term = _term(folded(word), is_name)
        if term.tokens and len(wanted) < QUERY_TERMS:
            terms.append(term)
            if not term.is_filler:
                wanted.add(term)
    return terms if wanted else [Term(term.tokens) for term in terms[:QUERY_TERMS]]


def _term(word: str, is_name: bool) -> Term:
    word = _CLITIC.sub("", word.rstrip(_EDGES))
    typed = bare = word.lstrip(_EDGES)
    if korean := _KOREAN.fullmatch(word):
        word = bare = korean[1]
    if bare.replace("’", "'") in _FILLERS and not is_name and not word.startswith("."):
        return Term(tokens(word), is_filler=True)
    if russian := _RUSSIAN.fullmatch(bare):
        return Term(tokens(russian[1]).rstrip(), typed=typed)
    found = tokens(word).split()
    whole = "".join(f"{token} " for token in found[:TERM_TOKENS])
    return Term(
        whole,
        parts=tuple(Term(f"{part} ") for part in _parts(word, found[:QUERY_TERMS])),
        typed=typed,
    )


def _parts(word: str, found: list[str]) -> list[str]:
    if short := _SHORT_KOREAN.fullmatch(word):
        return [short[1]]
    if _UNSPACED.match(word):
        # The run may be several words, which its pairs of characters stand in for.
        return [" ".join(found[at : at + 2]) for at in range(len(found) - 1)]
    if found[1:] in (["++"], ["#"]):
        return []  # vitamin C is no answer to C++
    return [token for token in found if token not in _FILLERS and token[0] not in "+#."]
