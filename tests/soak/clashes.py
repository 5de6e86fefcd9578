"""Which lines a listed conflict names as lost. Being somewhere in a listed text is not enough."""

from itertools import groupby, permutations

from tests.soak.ledger import lines_in, titles_in

# Two notes met at one name, and one may have won the file.
WHOLE_NOTE_CLASHES = ("both-created", "join")


def lost_to_clashes(ledger, ending):
    """Only an overlap and a clash of whole notes drop text: other kinds excuse no loss."""
    present, named = ending.lines, set()
    for conflict in ending.conflicts:
        if conflict.kind == "overlap":
            named.update(_lost_rewrites(ledger, conflict, present))
        for text in beaten_notes(conflict, ending):
            named.update(lines_in(text))
    return named - present


def beaten_notes(conflict, ending):
    """The listed texts of the notes that lost their file to another note."""
    if conflict.kind not in WHOLE_NOTE_CLASHES:
        return []
    standing = titles_in(ending.files.get(conflict.path, b""))
    return [
        text
        for text, other in permutations(conflict.versions.values(), 2)
        if titles_in(text).isdisjoint(standing | titles_in(other))
    ]


def _lost_rewrites(ledger, conflict, present):
    """Each rewrite that has a rival in another version, with the lines that it takes along.

    A merge may treat adjacent new lines as one rewrite, if they lost together or have one author.
    """
    deleted = ledger.removed.keys() - set(ledger.replaced.values())
    decided = {ledger.lineage(line)[-1] for line in present | deleted | ledger.on_lost_disk}
    for ours, theirs in permutations(map(lines_in, conflict.versions.values()), 2):
        for block in _blocks_only_in(ours, set(theirs)):
            for line in block:
                has_winner = ledger.lineage(line)[-1] in decided
                if has_winner and any(_are_rivals(ledger, line, other) for other in theirs):
                    yield from (
                        beside
                        for beside in block
                        if line not in present or ledger.author(beside) == ledger.author(line)
                    )


def _blocks_only_in(lines, others):
    return [list(run) for is_shared, run in groupby(lines, others.__contains__) if not is_shared]


def _are_rivals(ledger, one, other):
    """Both go back to the same line, and neither was written over the other."""
    ones, others = ledger.lineage(one), ledger.lineage(other)
    return ones[-1] == others[-1] and one not in others and other not in ones
