"""Answers a query: the index proposes some dozens of passages, and the ranking orders them."""

import sqlite3
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from functools import cache
from typing import Literal

import msgspec

from node.memory.search.index import PASSAGES
from node.memory.search.periods import Period, periods_in
from node.memory.search.query import Term, terms_of
from node.memory.search.ranking import Passage, Ranking, Scored, rarity
from node.memory.search.snippets import snippet_of
from protocol.workspace_limits import QUERY_TERMS, RANKED_PASSAGES

Scope = Literal["private", "shared"]

PROPOSED = 20  # passages that each way of looking proposes, or more if more hits are wanted
PER_FILE = 3  # of those from one file
FAR_BEHIND = 0.15  # of the best score
NAME_TOKENS = 12  # the longest name of a file that is looked for in a query
SAYING_WORDS = 5  # the longest query that is also looked for word for word
_ROWS = {"private": (-(2**62), -1), "shared": (0, 2**62), None: (-(2**62), 2**62)}
_MATCHING = "FROM tokens WHERE tokens MATCH ? AND rowid BETWEEN ? AND ?"
# SQLite's division rounds towards zero, which is the wrong way for a private file's rows.
_FILE_OF_ROW = f"(tokens.rowid >> {PASSAGES.bit_length() - 1})"


class Hit(msgspec.Struct):
    path: str
    scope: Scope
    snippet: str
    line: int  # of the best match, from 1
    modified: datetime
    node: str = ""


def find(
    db: sqlite3.Connection, query: str, limit: int, scope: Scope | None
) -> tuple[list[Hit], bool]:
    """The best files, and False if there are some but none holds every word."""
    with db:
        db.execute("BEGIN")  # one view, while other processes update the index
        return _Search(db, limit, scope).find(query)


class _Search:
    def __init__(self, db: sqlite3.Connection, limit: int, scope: Scope | None) -> None:
        self._run = db.execute
        self._limit = limit
        self._rows = _ROWS[scope]
        self._holding = cache(self._count)

    def find(self, query: str) -> tuple[list[Hit], bool]:
        asked = terms_of(query)
        terms = [part for term in asked for part in self._or_its_parts(term)]
        words = list(dict.fromkeys(term for term in terms if not term.is_filler))[:QUERY_TERMS]
        periods, date_text = periods_in(query, date.today())
        counting = "SELECT count(*) FROM passages WHERE id BETWEEN ? AND ?"
        [passages] = self._run(counting, self._rows).fetchone()
        rarities = {word: rarity(self._holding(word), passages) for word in words}
        ranking = Ranking(terms, rarities, periods, terms_of(date_text))
        rows = self._by_words(words, periods) | self._by_saying(terms) | self._by_name(terms)
        rows |= self._by_day(periods)
        scored = [ranking.score(self._passage(row)) for row in sorted(rows)]
        shown = _best_of_each_file(scored)[: self._limit]
        hits = [self._hit(passage, rank) for rank, passage in enumerate(shown)]
        has_all_words = terms == asked and any(passage.has_all_words for passage in shown)
        return hits, has_all_words or not hits

    def _or_its_parts(self, term: Term) -> Sequence[Term]:
        if term.parts and not self._holding(term):
            return [part for part in term.parts if self._holding(part)] or [term]
        return [term]

    def _count(self, term: Term) -> int:
        counting = f"SELECT count(*) {_MATCHING}"
        return int(self._run(counting, (term.phrase, *self._rows)).fetchone()[0])

    def _by_words(self, words: Sequence[Term], periods: Sequence[Period]) -> set[int]:
        """The best passages with all the words, with any of the rarer, and with any on the days."""
        words = sorted(filter(self._holding, words), key=self._holding)
        rare, matches = [], 0
        for word in words:
            matches += self._holding(word)
            if matches <= RANKED_PASSAGES:
                rare.append(word)
        rows = self._best(_joined("AND", words))
        if words and not rare:  # too many match to rank them all, so seek those about the words
            rows |= self._best(f"{{path headings}}: ({_joined('AND', words)})")
        if len(words) > 1:
            rows |= self._best(_joined("OR", rare))
            if rare != words and len({row // PASSAGES for row in rows}) < self._limit:
                rows |= self._best(_joined("OR", words))
        if periods and (dated := self._dated([period.widened for period in periods])):
            files = ",".join(map(str, dated))
            rows |= self._best(_joined("OR", rare or words), f"AND {_FILE_OF_ROW} IN ({files})")
        return rows

    def _by_saying(self, terms: Sequence[Term]) -> set[int]:
        """The best passages that have a short query word for word, such as "out of memory"."""
        if len(terms) > SAYING_WORDS or not any(term.is_filler for term in terms):
            return set()
        return self._best(_joined("+", terms))

    def _by_name(self, terms: Sequence[Term]) -> set[int]:
        """The first passage of the files whose names the query spells out, the longest first."""
        words = [f"{token} " for term in terms[:QUERY_TERMS] for token in term.tokens.split()]
        names = {
            "".join(words[start : start + length])
            for start in range(len(words))
            for length in range(1, NAME_TOKENS + 1)
        }
        named = f"""SELECT id * {PASSAGES} AS row FROM files
            WHERE name IN ({",".join("?" * len(names))}) AND row BETWEEN ? AND ?
            ORDER BY length(name) DESC LIMIT {PROPOSED}"""
        return {row for (row,) in self._run(named, (*names, *self._rows))}

    def _by_day(self, periods: Sequence[Period]) -> set[int]:
        """The first passage of the latest files from those days, whatever their words."""
        return {file * PASSAGES for file in self._dated(periods)[: self._limit]}

    def _dated(self, periods: Sequence[Period]) -> list[int]:
        """The files that are dated in these periods, the latest first."""
        dated = f"""SELECT day, id FROM files
            WHERE day BETWEEN ? AND ? AND id * {PASSAGES} BETWEEN ? AND ?"""
        found = {row for period in periods for row in self._run(dated, (*period, *self._rows))}
        return [file for _, file in sorted(found, reverse=True)]

    def _best(self, match: str, condition: str = "") -> set[int]:
        """The passages that BM25 puts first, from enough different files to fill the hits."""
        if not match:
            return set()
        scores = f"SELECT rowid, bm25(tokens, 5, 2, 1) AS score {_MATCHING} {condition} LIMIT ?"
        ranking = f"SELECT rowid FROM ({scores}) ORDER BY score LIMIT ?"
        # BM25 takes a microsecond or two a passage. The second try has no bounds, and is for when
        # a few long files fill the first.
        for scored, most in ((RANKED_PASSAGES, 10 * max(PROPOSED, self._limit)), (-1, -1)):
            ranked = self._run(ranking, (match, *self._rows, scored, most)).fetchall()
            rows: set[int] = set()
            taken: Counter[int] = Counter()
            for (row,) in ranked:
                taken[row // PASSAGES] += 1
                if taken[row // PASSAGES] <= PER_FILE:
                    rows.add(row)
                if len(rows) >= PROPOSED and len(taken) >= self._limit:
                    return rows
            if len(ranked) < most:
                break
        return rows

    def _passage(self, row: int) -> Passage:
        passage = """SELECT tokens.path, name, body, day, text FROM tokens, texts, files
            WHERE tokens.rowid = ? AND texts.id = tokens.rowid AND files.id = ?"""
        return Passage(row, *self._run(passage, (row, row // PASSAGES)).fetchone())

    def _hit(self, passage: Scored, rank: int) -> Hit:
        found = """SELECT path, modified, line, text FROM files, passages, texts
            WHERE passages.id = ? AND texts.id = passages.id AND files.id = ?"""
        row = passage.row
        path, modified, first_line, text = self._run(found, (row, row // PASSAGES)).fetchone()
        line, snippet = snippet_of(text, passage, rank)
        scope: Scope = "private" if row < 0 else "shared"
        time = datetime.fromtimestamp(modified).astimezone()
        return Hit(path, scope, snippet, first_line + line, time)


def _best_of_each_file(scored: Sequence[Scored]) -> list[Scored]:
    """Best first. If the best has every word, those far behind it that lack one are left out."""
    ranked = sorted(scored, key=lambda passage: passage.score, reverse=True)
    least = FAR_BEHIND * ranked[0].score if ranked and ranked[0].has_all_words else 0
    best: dict[int, Scored] = {}
    for passage in ranked:
        if passage.has_all_words or passage.score > least:
            best.setdefault(passage.row // PASSAGES, passage)
    return list(best.values())


def _joined(operator: str, terms: Sequence[Term]) -> str:
    return f" {operator} ".join(term.phrase for term in terms)
