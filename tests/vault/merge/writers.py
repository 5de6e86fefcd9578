"""Random writers of one note."""

import random
import re

from tests.vault.merge.simulation import Mesh

WORD = re.compile(rb"\b[sw]\d+\b")


class Writers:
    """Random saves of distinct lines, with a record of what was written and removed on purpose."""

    START = b"# Title\n\n" + b"".join(b"field %d: start\n\n" % i for i in range(4))

    def __init__(self, seed, actions, start=START):
        self.rng = rng = random.Random(seed)
        self.actions = actions
        nodes = 2 + seed % 9
        self.mesh = Mesh(nodes, start, [rng.randrange(-20, 20) for _ in range(nodes)])
        self.added, self.rewritten, self.removed = [], [], set()

    def play(self, steps):
        self.mesh.wander(self.rng, steps, lambda node: self.mesh.save(node, self.change))
        return self.mesh.final()

    def change(self, data):
        lines = data.splitlines() or [b"# Title"]
        getattr(self, self.rng.choice(self.actions))(lines)
        return b"\n".join([*lines, b""])

    def new_line(self):
        self.added.append(b"line %d" % len(self.added))
        return self.added[-1]

    def append(self, lines):
        lines.append(self.new_line())

    def insert(self, lines):
        lines.insert(self.rng.randint(1, len(lines)), self.new_line())

    def block(self, lines):
        at = self.rng.choice([len(lines), self.rng.randint(1, len(lines))])
        before, after = self.rng.choice([([b""], []), ([], [b""]), ([], [b"- done", b""])])
        lines[at:at] = [*before, self.new_line(), *after]

    def rewrite(self, lines):
        if places := [i for i, line in enumerate(lines) if line.startswith((b"field", b"*"))]:
            at = self.rng.choice(places)
            self.removed.add(lines[at])
            opening = self.rng.choice([lines[at][:9], b"*"])
            lines[at] = b"%s%x" % (opening, self.rng.getrandbits(40))
            self.rewritten.append(lines[at])

    def cut(self, lines):
        at = self.rng.randint(1, len(lines))
        block, lines[at : at + 3] = lines[at : at + 3], []
        return block

    def delete(self, lines):
        self.removed.update(self.cut(lines))

    def move(self, lines):
        block = self.cut(lines)
        at = self.rng.randint(1, len(lines))
        lines[at:at] = block


class Editors:
    """Writers who also touch the first line, the fences, a table, and single words of a line.

    Every word that they write is new, so it can be followed: `w12`.
    """

    START = (
        b"---\ntags: [t]\nstate: new\n---\n# Title\n\n"
        b"## Plan\n- [ ] s1 and s2 and s3\n- [ ] s4 and s5\n\n"
        b"| k | a | b |\n| - | - | - |\n| s6 | s7 | s8 |\n\n"
        b"```\ns9\n```\n\n## Log\ns10 and s11. s12.\n"
    )
    ACTIONS = ("word", "word", "word", "line", "line", "top", "tick", "pad", "cut", "move", "fence")

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.mesh = Mesh(2 + seed % 4, self.START)
        self.written, self.removed = [], set()

    def play(self, steps):
        self.mesh.wander(self.rng, steps, lambda node: self.mesh.save(node, self.change))
        return self.mesh.final()

    def change(self, data):
        lines = data.splitlines() or [b""]
        getattr(self, self.rng.choice(self.ACTIONS))(lines, self.rng.randrange(len(lines)))
        saved = b"\n".join([*lines, b""])
        self.removed |= set(WORD.findall(data)) - set(WORD.findall(saved))
        return saved

    def new(self):
        self.written.append(b"w%d" % len(self.written))
        return self.written[-1]

    def word(self, lines, at):
        if found := list(WORD.finditer(lines[at])):
            word = self.rng.choice(found)
            kept = self.rng.choice([b"", word[0] + b" "])
            lines[at] = lines[at][: word.start()] + kept + self.new() + lines[at][word.end() :]
        elif lines[at].startswith(b"tags: ["):
            lines[at] = lines[at][:-1] + b", %b]" % self.new()

    def line(self, lines, at):
        shape = b"| %b | %b | x |" if lines[at].startswith(b"|") else b"- [ ] %b and %b"
        lines.insert(at + 1, shape % (self.new(), self.new()))

    def top(self, lines, _):
        lines.insert(0, b"# " + self.new())

    def tick(self, lines, at):
        lines[at] = lines[at].replace(b"[ ]", b"[x]")

    def pad(self, lines, _):
        lines[:] = [line.replace(b" |", b"  |") for line in lines]

    def cut(self, lines, at):
        del lines[at : at + self.rng.randint(1, 3)]

    def move(self, lines, at):
        block, lines[at : at + 2] = lines[at : at + 2], []
        at = self.rng.randint(0, len(lines))
        lines[at:at] = block

    def fence(self, lines, at):
        if b"---" in lines:
            lines.remove(b"---")
            lines.insert(at, b"---")
