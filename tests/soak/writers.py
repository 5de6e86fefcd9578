"""One person or agent at each node, saving in the ways that real programs do."""

import ctypes
import errno
import os
import random
import shutil
import threading
import time
from itertools import count

from tests.soak.ledger import LOGS, MEDIA, NOTES, PRIVATE, Save, lines_in

_WORDS = ["plan", "deploy", "backup", "review", "port", "disk", "agent", "note", "done", "later"]
_LOG_FILES, _FOLDERS = 3, ["", "a/", "b/", "b/deep/"]
_EXPECTED = (errno.ENOENT, errno.ENOSPC)  # a peer's rename or deletion came first; a full disk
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
        for number in range(notes):
            self._create("plant", f"{NOTES}{_FOLDERS[number % 4]}first-{number}.md", 8)

    def run(self, stop, gap):
        """Each way of saving comes once in every shuffled round, or more by its weight."""
        ways = [
            *[self.append_to_log] * 5,
            *[self.append_to_note, self.append_slowly, self.edit_line] * 3,
            *[self.save_by_rename, self.new_note] * 2,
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

    def daily_note(self):
        """Nodes that cannot hear each other each create it."""
        self._append("daily note", f"{NOTES}day-{int(time.time()) // 10}.md")

    def new_note(self):
        self._create("new note", self._new_name(), 5)

    def edit_line(self):
        path = self._note()
        with open(self._at(path), "r+b", buffering=0) as file:
            before = file.read()
            try:
                file.seek(0)
                file.truncate(file.write(self._edited(before)))
            finally:
                file.seek(0)
                self._record("edit line", path, before, file.read())

    def save_by_rename(self):
        """An exchange, as it shows what was really replaced: maybe a peer's newer version."""
        path, spare = self._note(), self._spare()
        spare.write_bytes(after := self._edited(read := self._at(path).read_bytes()))
        if _libc.renameat2(-100, bytes(spare), -100, bytes(self._at(path)), 2):
            raise OSError(ctypes.get_errno(), "renameat2")
        self._record("save by rename", path, spare.read_bytes() + read, after)
        spare.unlink()

    def rename(self):
        old, new = self._note(), self._new_name()
        self._at(old).rename(self._made_room(new))
        self._record(f"rename from {old}", new)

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

    def _append(self, action, path, hesitation=0):
        line = self._line()
        with open(self._at(path), "a") as file:
            time.sleep(hesitation)
            file.write(line.decode())
        self._record(action, path, after=line)

    def _create(self, action, path, lines):
        text = b"# A note\n\n" + b"".join(self._line() for _ in range(lines))
        self._made_room(path).write_bytes(text)
        self._record(action, path, after=text)

    def _edited(self, text):
        lines = text.splitlines(keepends=True)
        at = self._chance.randint(0, len(lines))
        lines[at : at + (self._chance.random() < 0.7)] = [self._line()]
        return b"".join(lines)

    def _record(self, action, path, before=b"", after=b""):
        save = Save(self.node.name, action, path, time.time())
        old, new = set(lines_in(before)), set(lines_in(after))
        self.ledger.saved.update(dict.fromkeys(new - old, save))
        self.ledger.removed.update(dict.fromkeys(old - new, save))
        self.ledger.actions.append(save)
        return save

    def _line(self):
        words = " ".join(self._chance.choices(_WORDS, k=5))
        return f"- [{self.node.name}.{next(self._serial)}] {words}.\n".encode()

    def _log(self):
        return f"{LOGS}{self._chance.randrange(_LOG_FILES)}.md"

    def _note(self):
        """All nodes favour the same few, so that their edits meet."""
        found = [
            os.path.relpath(f"{top}/{name}", self.node.vault)
            for top, _, names in os.walk(self._at(NOTES))
            for name in names
        ]
        found = sorted(found, key=lambda path: path[::-1]) or [self._new_name()]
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
