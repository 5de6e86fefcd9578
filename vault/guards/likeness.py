"""Measures how alike two lines or texts are. Pure."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise

WORD = re.compile(r"[\u0e00-\u0eff\u2e80-\u9fff]|\w+|[^\w\s]")
_LONG_LINE = 200


def keeps_most(version: list[str], saved: list[str]) -> bool:
    """Whether half of a version's words are still there, so that the save is no rewrite."""
    old, new = (Counter(WORD.findall("\n".join(lines))) for lines in (version, saved))
    return 2 * (old & new).total() >= old.total()


def word_pairs(lines: list[str]) -> set[tuple[str, str]]:
    worded = (filter(str.isalnum, WORD.findall(line.casefold())) for line in lines)
    return {pair for words in worded for pair in pairwise(words)}


def words_apart(one: str, other: str) -> int:
    first, second = Counter(WORD.findall(one)), Counter(WORD.findall(other))
    return (first - second).total() + (second - first).total()


def most_like(line: str, others: list[str], least: float) -> str | None:
    best = max(others, key=lambda other: likeness(line, other), default=None)
    return best if best and likeness(line, best) >= least else None


def likeness(one: str, other: str) -> float:
    """Dice's coefficient. Any two paragraphs share most letter pairs, so those go by words."""
    by_words = max(len(one), len(other)) > _LONG_LINE
    first, second = parts(one, by_words), parts(other, by_words)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


@cache
def parts(line: str, by_words: bool) -> set[tuple[object, int]]:
    """A line's words or letter pairs. Each repeat is numbered, so that it counts."""
    counts = Counter(WORD.findall(line) if by_words else pairwise(line))
    return {(part, number) for part, count in counts.items() for number in range(count)}
