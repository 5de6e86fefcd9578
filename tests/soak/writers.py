"""One person or agent at each node, saving in the ways that real programs do."""

import ctypes
import errno
import os
import random
import shutil
import string
import threading
import time
from itertools import count

from tests.soak.ledger import (
    LOGS,
    MEDIA,
    NOTES,
    PRIVATE,
    TITLE,
    WITH_SECRETS,
    Save,
    lines_in,
    titles_in,
)

_WORDS = ["plan", "deploy", "backup", "review", "port", "disk", "agent", "note", "done", "later"]
_LOG_FILES, _FOLDERS = 3, ["", "a/", "b/", "b/deep/"]
# A peer's rename, deletion or new note came first; a full disk.
_EXPECTED = (errno.ENOENT, errno.EEXIST, errno.ENOSPC)
_THINKING_SECONDS = (0.05, 1.5)
_CURRENT_FOLDER, _NO_REPLACE, _EXCHANGE = -100, 1, 2  # for renameat2
_libc = ctypes.CDLL(None, use_errno=True)


class Writer:
    def __init__(self, node, number, ledger, seed):
        self.node, self.number, self.ledger = node, number, ledger
        self.pause = threading.Lock()
        self._chance, self._serial = random.Random(f"{seed} {number}"), count()

    def plant(self, notes):
        """The vault that the mesh starts with."""
        for number in range(_LOG_FILES):
            self._create("plant", f"{LOGS}{number}.md", 2)
        for path in WITH_SECRETS:
            self._create("plant", path, 4)
        for number in range(notes):
            self._create("plant", f"{NOTES}{_FOLDERS[number % 4]}first-{number}.md", 8)

    def run(self, stop, gap, reuses_names=True):
        """Each way of saving comes once in every shuffled round, or more by its weight."""
        ways = [
            *[self.append_to_log] * 5,
            *[self.append_to_note, self.append_slowly, self.edit_line] * 3,
            *[self.save_by_rename, self.new_note] * 2,
            *[self.think_over_log, self.think_over_note] * 2,
            *[self.append_beside_secrets, self.insert_beside_secrets] * 2,
            *(self.swap_names, self.chain_names, self.reuse_name) * reuses_names,
            *(self.daily_note, self.rename, self.delete, self.attach, self.copy_private),
        ]
        while True:
            for way in self._chance.sample(ways, len(ways)):
                if stop.wait(self._chance.expovariate(1 / gap)):
                    return
                with self.pause:
                    try:
                        way()
                    except OSError as error:
                        if error.errno not in _EXPECTED:
                            raise

    def append_to_log(self):
        self._append("append", self._log())

    def append_to_note(self):
        self._append("append", self._note())

    def append_slowly(self):
        """A peer's edit may replace the file between the open and the write."""
        self._append("slow append", self._log(), self._chance.uniform(0.05, 0.5))

    def append_beside_secrets(self):
        hesitation = self._chance.choice([0, 0, 0.3])
        self._append("append", self._chance.choice(WITH_SECRETS), hesitation)

    def insert_beside_secrets(self):
        path = self._chance.choice(WITH_SECRETS)
        self._edit("insert line", path, lambda text: self._edited(text, rewriting=0))

    def paste(self, secret):
        path = self._chance.choice(WITH_SECRETS)
        with self.pause:
            self._edit("paste", path, lambda text: b"%b%b\n%b" % (text, secret, self._line()))
        return path

    def take_out(self, secret, path):
        with self.pause:
            self._edit("take out", path, lambda text: text.replace(secret + b"\n", b""))

    def daily_note(self):
        """Nodes that cannot hear each other each create it."""
        self._append("daily note", f"{NOTES}day-{int(time.time()) // 10}.md")

    def new_note(self):
        self._create("new note", self._new_name(), 5)

    def edit_line(self):
        self._edit("edit line", self._note(), self._edited)

    def save_by_rename(self):
        path = self._note()
        after = self._edited(read := self._at(path).read_bytes())
        self._record("save by rename", path, self._exchange(path, after) + read, after)

    def think_over_log(self):
        self._think_and_save(self._log(), lambda text: text + self._line_for(text))

    def think_over_note(self):
        self._think_and_save(self._note(), lambda text: self._edited(text, rewriting=0))

    def rename(self):
        self._move("rename", self._note(), self._new_name())

    def swap_names(self):
        """At once, or by way of a third name."""
        one, other = self._two_notes()
        if self._chance.random() < 0.5:
            _rename(self._at(one), self._at(other), _EXCHANGE)
            self._record(f"swap from {one}", other)
        else:
            third = self._new_name()
            for old, new in ((one, third), (other, one), (third, other)):
                self._move("swap", old, new)

    def chain_names(self):
        """As in renumbering: 2 becomes 3, and 1 becomes 2."""
        first, second = self._two_notes()
        self._move("chain", second, self._new_name())
        self._move("chain", first, second)

    def reuse_name(self):
        """As in archiving today's note and starting the next."""
        self._move("archive", path := self._note(), self._new_name())
        self._create("reuse name", path, 5)

    def delete(self):
        """By way of a trash, which shows what was really deleted."""
        path, trash = self._note(), self._spare()
        self._at(path).rename(trash)
        self._record("delete", path, before=trash.read_bytes())
        trash.unlink()

    def attach(self):
        path, spare, line = f"{MEDIA}{self._name()}.png", self._spare(), self._line()
        spare.write_bytes(data := line + b"\0" + self._chance.randbytes(50_000))
        self.ledger.attachments.add(data)
        spare.rename(self._made_room(path))
        self._record("attach", path, after=line)

    def copy_private(self):
        marker = f"PRIVATE{self.number:03}x{next(self._serial):06}"
        way = self._chance.choice(["copy", "hard link", "private name", "credential"])
        path = f"{PRIVATE}{self._name()}/{'MEMORY' if way == 'private name' else 'idea'}.md"
        self.ledger.markers[marker.encode()] = self._record(way, path)
        if way in ("copy", "hard link"):
            source = self.node.workspace / "memory" / f"{self._name()}.md"
            source.write_text(f"# Diary\n\n{marker}\n")
            (shutil.copyfile if way == "copy" else os.link)(source, self._made_room(path))
        else:
            token = f"ghp_{self._chance.randbytes(18).hex()}" * (way == "credential")
            self._made_room(path).write_text(f"{marker} {token}\n")

    def _edit(self, action, path, change):
        with open(self._at(path), "r+b", buffering=0) as file:
            before = file.read()
            self._overwrite(action, path, file, before, change(before))

    def _think_and_save(self, path, add_line):
        """Saves over what arrived meanwhile. The writer never saw that, so none of it may go.

        If the name has come to mean another note, the writer gives up, as an editor would.
        """
        read = self._at(path).read_bytes()
        time.sleep(self._chance.uniform(*_THINKING_SECONDS))
        after, is_in_place = add_line(read), self._chance.random() < 0.5
        with open(self._at(path), "r+b", buffering=0) as file:
            if titles_in(file.read()) != titles_in(read):
                return
            if is_in_place:
                self._overwrite("think and save", path, file, read, after)
                return
        replaced = self._exchange(path, after)
        other_note = replaced if titles_in(replaced) != titles_in(read) else b""
        self._record("think and save", path, read + other_note, after)

    def _overwrite(self, action, path, file, before, after):
        """A full disk may cut the write short. Then the writer has removed all that is gone."""
        file.seek(0)
        there = file.read()
        try:
            file.seek(0)
            file.truncate(file.write(after))
        finally:
            file.seek(0)
            now = file.read()
            self._record(action, path, before if now == after else before + there, now)

    def _exchange(self, path, text):
        """Saves by renaming. Gives what was really replaced: maybe a peer's newer version."""
        spare = self._spare()
        spare.write_bytes(text)
        _rename(spare, self._at(path), _EXCHANGE)
        replaced = spare.read_bytes()
        spare.unlink()
        return replaced

    def _move(self, action, old, new):
        _rename(self._at(old), self._made_room(new), _NO_REPLACE)
        self._record(f"{action} from {old}", new)

    def _append(self, action, path, hesitation=0):
        with open(self._at(path), "a+b") as file:
            file.seek(0)
            line = self._line_for(before := file.read())
            time.sleep(hesitation)
            file.write(line)
        self._record(action, path, before, before + line)

    def _create(self, action, path, lines):
        text = b"# A note\n\n"
        for _ in range(lines):
            text += self._line_for(text)
        with open(self._made_room(path), "xb") as file:
            file.write(text)
        self._record(action, path, after=text)

    def _edited(self, text, rewriting=0.7):
        """With a new line, which by the chance `rewriting` replaces one that is not a title."""
        lines, new = text.splitlines(keepends=True), self._line_for(text)
        at = self._chance.randint(0, len(lines))
        if self._chance.random() < rewriting and at < len(lines) and not titles_in(lines[at]):
            self.ledger.replaced[new.strip()] = lines.pop(at).strip()
        lines.insert(at, new)
        return b"".join(lines)

    def _record(self, action, path, before=b"", after=b""):
        save = Save(self.node.name, action, path, time.time(), titles_in(after))
        old, new = set(lines_in(before)), set(lines_in(after))
        self.ledger.saved.update(dict.fromkeys(new - old, save))
        self.ledger.removed.update(dict.fromkeys(old - new, save))
        self.ledger.actions.append(save)
        return save

    def _line_for(self, text):
        """A new line for this note: its title, if it has none."""
        return self._line() if titles_in(text) else self._line(TITLE)

    def _line(self, *opening):
        """Two made-up words keep it from passing for a rewording of another line."""
        made_up = ("".join(self._chance.choices(string.ascii_lowercase, k=8)) for _ in range(2))
        words = " ".join([*opening, *self._chance.choices(_WORDS, k=5), *made_up])
        return f"- [{self.node.name}.{next(self._serial)}] {words}.\n".encode()

    def _log(self):
        return f"{LOGS}{self._chance.randrange(_LOG_FILES)}.md"

    def _two_notes(self):
        one = self._note()
        return one, self._note(but=one)

    def _note(self, but=None):
        """All nodes favour the same few, so that their edits meet."""
        found = [
            os.path.relpath(f"{top}/{name}", self.node.vault)
            for top, _, names in os.walk(self._at(NOTES))
            for name in names
            if os.path.getsize(f"{top}/{name}")  # a full disk leaves some empty, with no title
        ]
        found = sorted(set(found) - {but}, key=lambda path: path[::-1]) or [self._new_name()]
        return found[int(len(found) * self._chance.random() ** 2)]

    def _name(self):
        return f"{self.node.name}-{next(self._serial)}"

    def _new_name(self):
        return f"{NOTES}{self._chance.choice(_FOLDERS)}{self._name()}.md"

    def _spare(self):
        return self._at(f".{self._name()}.tmp")

    def _at(self, path):
        return self.node.vault / path

    def _made_room(self, path):
        self._at(path).parent.mkdir(parents=True, exist_ok=True)
        return self._at(path)


def _rename(old, new, how):
    if _libc.renameat2(_CURRENT_FOLDER, bytes(old), _CURRENT_FOLDER, bytes(new), how):
        raise OSError(ctypes.get_errno(), "renameat2")
