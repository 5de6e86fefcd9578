"""Resolving changes only the clashing lines, and a resolve or a restore can be undone exactly."""

import os
import random

import pytest

from protocol.errors import LoremeshError
from tests.support.vaults import meet
from vault.history.moments import BEFORE, notes_at

SEEDS = range(int(os.environ.get("LOREMESH_REVIEW_SEEDS", "3")))
NOTES = 10  # for each seed


class Story:
    """A note in which each line has one fate, so that the right result is known without a merge."""

    def __init__(self, chance):
        fates = ["kept"] * 4 + ["a", "b", "a drops", "b drops", "clash", "clash", "later"]
        self.fates = [
            fate for _ in range(chance.randint(1, 12)) for fate in (chance.choice(fates), "kept")
        ]
        self.fates.insert(chance.randrange(0, len(self.fates) + 1, 2), "clash")
        self.fates.insert(self.fates.index("clash") + 1, "kept")
        self.fates = [
            f
            for n, f in enumerate(self.fates)
            if f == "kept" or n == 0 or self.fates[n - 1] == "kept"
        ]
        self.ending, self.bom = chance.choice(["\n", "\r\n"]), chance.choice(["", "\ufeff"])
        self.last = chance.choice([self.ending, ""])
        self.words = [f"{chance.getrandbits(64):x} {chance.getrandbits(64):x}" for _ in self.fates]
        self.choices = [chance.choice([0, 1, "both", None]) for f in self.fates if f == "clash"]

    def text(self, *done, choices=()):
        lines, choices = [], iter(choices)
        for fate, words in zip(self.fates, self.words, strict=True):
            if fate == "clash" and {"a", "b"} <= set(done):
                sides = {0: "a", 1: "b", None: "b", "both": "ba"}[next(choices, None)]
            elif fate == "clash":
                sides = [side for side in done if side in "ab"] or ["old"]
            elif fate.endswith("drops"):
                sides = [] if fate[0] in done else ["old"]
            else:
                sides = [fate if fate in done else "old"]
            lines += [f"- {words} {side}" for side in sides]
        return self.bom + self.ending.join(lines) + self.last


def write_all(replica, stories, *done):
    for path, story in stories.items():
        replica.write(path, story.text(*done))
    return replica.settle()


def go_back(replica, commit, path, by_restoring):
    if by_restoring:
        replica.vault.restore(path, commit + BEFORE)
    else:
        assert replica.vault.carry_out(replica.vault.archive.undoing(commit, ""), None).left == []
    return replica.settle().files


@pytest.mark.parametrize("seed", SEEDS)
def test_resolving_changes_only_the_clashing_lines_and_is_undone_exactly(a, b, seed):
    chance = random.Random(seed)
    stories = {f"{number}.md": Story(chance) for number in range(NOTES)}
    meet(write_all(a, stories), b)
    meet(write_all(a, stories, "a"), write_all(b, stories, "b"))
    meet(write_all(chance.choice([a, b]), stories, "a", "b", "later"), a, b)
    restored = {path for path in stories if chance.random() < 0.5}
    listed_again = [conflict for conflict in a.conflicts if conflict[0] not in restored]
    for path, story in stories.items():
        before = a.files
        commit = a.vault.resolve(path, None, choices=story.choices).commit
        wanted = story.text("a", "b", "later", choices=story.choices)
        assert a.settle().files == before | {path: wanted}
        assert go_back(a, commit, path, path in restored) == before
    meet(a, b)
    assert (b.files, b.conflicts) == (a.files, listed_again)


def stir(replica, chance):
    """Edit, create, delete or rename something. `d` and `e` are files or folders by turns."""
    files, names = replica.files, ["d", "d/x.md", "d/y.md", "e", "e/x.md", "e/f/z.bin", "n.md"]
    free = [
        n
        for n in names
        if not any(f"{n}/".startswith(f"{f}/") or f.startswith(f"{n}/") for f in files)
    ]
    free = [name for name in free if not (replica.folder / name).exists()]
    path, act = chance.choice([*files] or [None]), chance.random()
    line = f"{chance.getrandbits(64):x}\n"
    if free and (not path or act < 0.3):
        replica.save(name := chance.choice(free), "\0" * name.endswith(".bin") + line * 3)
    elif path and free and act < 0.45:
        replica.rename(path, chance.choice(free))
    elif path and act < 0.6:
        replica.delete(path)
    elif path:
        lines = files[path].splitlines(keepends=True)
        at = chance.randrange(len(lines))
        lines[at : at + chance.randint(0, 1)] = [line]
        replica.save(path, "".join(lines))
    for folder in sorted((p for p in replica.folder.glob("[de]/**") if p.is_dir()), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


@pytest.mark.parametrize("seed", SEEDS)
def test_any_resolve_or_restore_is_undone_exactly(a, b, seed):
    chance = random.Random(seed)
    a.save("n.md", "one\ntwo\nthree\n").save("d/x.md", "four\nfive\n")
    for _ in range(4):
        meet(a, b)
        for replica in (a, b) * 3:
            stir(replica, chance)
    meet(a, b)
    vault, commits = a.vault, [entry.commit for entry in a.vault.log("", 100)]

    def is_undone(commit, before):
        a.settle()
        return not commit or go_back(a, commit, "", chance.random() < 0.5) == before

    for path in dict(a.conflicts):
        if path in dict(a.conflicts):
            before, whole = a.files, chance.random() < 0.3

            try:
                commit = vault.resolve(path, chance.choice, whole).commit
            except LoremeshError as error:
                assert "Another note is called" in str(error)
                commit = vault.resolve(path, None).commit
            assert is_undone(commit, before)
    for _ in range(6):
        before, moment = a.files, chance.choice(commits)
        then = list(notes_at(a.history, "", moment))
        top = chance.choice(["", *then, *(path.partition("/")[0] for path in then)])
        if then:
            assert is_undone(
                vault.carry_out(vault.archive.restoring(top, moment), top).commit, before
            )
    meet(a, b)
    assert a.files == b.files
