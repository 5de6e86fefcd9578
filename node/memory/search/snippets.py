"""Chooses the lines of a passage that a hit quotes."""

from node.memory.search.passages import lines_of
from node.memory.search.ranking import Scored

ROOMS = (1000, 750, 600, 450, 400)  # characters for the first hits; later ones get as the last
FOLLOWING = 0.3  # of a line's score goes to the next, as an answer follows its question or heading
OPENING_LINES = 5
_GAP = "\n…\n"


def snippet_of(passage: str, scored: Scored, rank: int) -> tuple[int, str]:
    """The line breaks before the best line, and the best whole lines that fit, in their order.

    If no line matched, as when the file's name did, the passage's opening is quoted.
    """
    lines = lines_of(passage)
    if not lines:
        return 0, ""
    scores = scored.lines or dict.fromkeys(range(min(len(lines), OPENING_LINES)), 0.0)
    best = max(sorted(scored.matching or scores), key=lambda index: scores[index])
    worth = {index: scores[index] + FOLLOWING * scores.get(index - 1, 0) for index in scores}
    texts = {index: " ".join(lines[index][1].split()) for index in scores}
    room = ROOMS[min(rank, len(ROOMS) - 1)] - len(texts[best])
    chosen = {best}
    for index in sorted(scores, key=lambda index: (-worth[index], index)):
        belongs = index in scored.matching or index - 1 in chosen or index + 1 in chosen
        if belongs and index != best and len(texts[index]) + len(_GAP) <= room:
            chosen.add(index)
            room -= len(texts[index]) + len(_GAP)
    first, *others = sorted(chosen)
    snippet = texts[first]
    for index in others:
        if index - 1 not in chosen:
            snippet += _GAP
        else:
            snippet += " " if lines[index][0] == lines[index - 1][0] else "\n"
        snippet += texts[index]
    return lines[best][0], snippet
