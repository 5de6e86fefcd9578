"""Scores a passage, and each of its lines, against a query.

An answer usually sits in a few lines that hold most of a question's words, so lines count for more
than the passage as a whole. Each weight below is a share of a word's rarity.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from node.memory.search.passages import HEADING
from node.memory.search.periods import Period
from node.memory.search.query import Term

LEAST_RARITY = 0.3  # a word that is in every passage still tells its lines apart
PASSAGE = 0.5  # for a word's BM25 score in the whole passage
SATURATION, LENGTH_EFFECT, USUAL_CHARS = 1.2, 0.75, 3000  # BM25's k1, b and average length
NEARBY = (1.0, 0.5, 0.3)  # for a word in the line, in the next one, and in the one beyond
REPEATED = 0.15  # a word in many lines, such as a speaker's name, says less about each
PAIR = 0.3  # for two words that stand together, as in the query
BEST_LINES = (1.0, 0.5, 0.25)  # how much the passage's best three lines count
IN_NAME, IN_FOLDER = 2.2, 0.5  # for a word in the file's name, or elsewhere in its path
WHOLE_NAME = 0.8  # for each word of a name that the query spells out in full
TITLE = 4.0  # for each word, times the share of the query that is a name of several words
IN_HEADING = 1.3  # how much more a heading counts than another line
AS_TYPED = 0.3  # for a word with the query's own ending, accents and punctuation
ALL_WORDS = 0.6  # for each word of a question, if the passage has them all
ALL_KEYWORDS = 2.0  # the same for a query with no fillers, whose every word was chosen
DATED = 0.5  # for each word, if the file is dated in or near a period that the query names
OF_A_DATE = 0.3  # how much a word of that date counts in the text, where "8" may mean anything
ON_THE_DATE = 6.0  # for each such word, if the file is dated in the period itself
MOST_PLACES = 60  # in which one word is found, in one passage
_FARTHEST_FIRST = [(step, NEARBY[abs(step)]) for step in (-2, 2, -1, 1, 0)]  # so the nearest stays

Places = dict[str, list[int]]  # for each word that a passage has, the line of each occurrence


class Passage(NamedTuple):
    row: int
    path: str  # the tokens of its file's path
    name: str  # those of the file's name alone, without its extension
    body: str  # those of each of its lines, with line breaks between
    day: int | None
    text: str  # as written


class Scored(NamedTuple):
    score: float
    row: int
    has_all_words: bool
    lines: dict[int, float]  # by index, for each line that matches or is near one that does
    matching: set[int]  # the lines that match


def rarity(holding: int, passages: int) -> float:
    """The weight of a term that this many of the passages hold."""
    return LEAST_RARITY + math.log(1 + (passages - holding + 0.5) / (holding + 0.5))


class Ranking:
    """Words are looked for as plain text, with a space in front so that they start a token."""

    def __init__(
        self,
        terms: Sequence[Term],
        rarities: Mapping[Term, float],
        periods: Sequence[Period],
        date_terms: Collection[Term],
    ) -> None:
        self._query = "".join(f" {term.tokens.rstrip()}" for term in terms) + " "
        self._words = {
            f" {term.tokens}": weight * OF_A_DATE if term in date_terms else weight
            for term, weight in rarities.items()
        }
        self._total = sum(rarities.values())
        self._typed = {f" {term.tokens}": term.typed for term in rarities}
        self._all_words = ALL_WORDS if any(term.is_filler for term in terms) else ALL_KEYWORDS
        self._periods = periods
        self._date_words = {f" {term.tokens}" for term in date_terms}
        self._pairs: dict[str, set[str]] = defaultdict(set)  # each word, with a neighbour
        for first, second in pairwise(terms):
            for term in (first, second):
                self._pairs[f" {term.tokens}"].add(f" {first.tokens.rstrip()} {second.tokens}")

    def score(self, passage: Passage) -> Scored:
        lines = passage.body.split("\n")
        places = _places(self._words, lines)
        line_scores = self._line_scores(lines, places)
        best = sorted(line_scores.values(), reverse=True)
        score = sum(share * line for share, line in zip(BEST_LINES, best, strict=False))
        score += self._as_a_whole(passage, places)
        in_path = [word for word in self._words if word in f" {passage.path}"]
        score += sum(self._words[word] * self._share_of(word, passage.name) for word in in_path)
        name_tokens = passage.name.count(" ")
        if name_tokens > 1 and f" {passage.name}" in self._query:
            score += TITLE * self._total * name_tokens / len(self._query.split())
        missing = [word for word in self._words if word not in places and word not in in_path]
        if passage.day and any(period.widened.holds(passage.day) for period in self._periods):
            score += DATED * self._total
            if any(period.holds(passage.day) for period in self._periods):
                score += ON_THE_DATE * sum(self._words.get(w, 0) for w in self._date_words)
                missing = [word for word in missing if word not in self._date_words]
        if not missing:
            score += self._all_words * self._total
        matching = {line for found in places.values() for line in found}
        return Scored(score, passage.row, not missing, line_scores, matching)

    def _as_a_whole(self, passage: Passage, places: Places) -> float:
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * len(passage.body) / USUAL_CHARS)
        written = passage.text.lower()
        score = 0.0
        for word, found in places.items():
            share = PASSAGE * len(found) * (SATURATION + 1) / (len(found) + damping)
            if self._typed[word] in written:
                share += AS_TYPED
            score += share * self._words[word]
        return score

    def _share_of(self, word: str, name: str) -> float:
        """What a word counts for that is in the path of a file with this name."""
        if word not in f" {name}":
            return IN_FOLDER
        return IN_NAME + WHOLE_NAME if f" {name}" in self._query else IN_NAME

    def _line_scores(self, lines: Sequence[str], places: Places) -> dict[int, float]:
        scores: dict[int, float] = defaultdict(float)
        for word, found in places.items():
            holding = set(found)
            weight = self._words[word] / len(holding) ** REPEATED
            shares = {line + step: share for step, share in _FARTHEST_FIRST for line in holding}
            for line, share in shares.items():
                scores[line] += share * weight
            for pair in self._pairs[word]:
                for line in holding:
                    if pair in f" {lines[line]}":
                        scores[line] += PAIR * self._words[word]
        return {
            line: score * IN_HEADING if lines[line].startswith(HEADING) else score
            for line, score in scores.items()
            if 0 <= line < len(lines)
        }


def _places(words: Iterable[str], lines: Sequence[str]) -> Places:
    """Find the words. The lines are joined first, so that a phrase may run over the end of one."""
    text = " " + "".join(lines)
    ends = list(accumulate(map(len, lines)))
    places: Places = defaultdict(list)
    for word in words:
        at = -1
        for _ in range(MOST_PLACES):
            at = text.find(word, at + 1)
            if at < 0:
                break
            places[word].append(bisect_right(ends, at))
    return places
