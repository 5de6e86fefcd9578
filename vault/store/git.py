"""The git directory. Every git process that touches it starts here."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from protocol import limits
from protocol.errors import LoremeshError
from vault.store import packs
from vault.store.failures import GitUnableError, StoreError, failure_of
from vault.store.large import UNFINISHED, Large
from vault.store.pack import NewObject
from vault.store.partial import make_partial, own_git_dir
from vault.store.process import git_command, signal_git
from vault.system.durable import write_file

# GitPython runs git while it is imported, and raises ImportError if that fails, as Apple's stub
# does. Given no git at all, it keeps quiet and uses the one on PATH later, when we can say why.
os.environ.update(GIT_PYTHON_REFRESH="quiet", GIT_PYTHON_GIT_EXECUTABLE=os.devnull)
from git import Git, GitCommandError, GitCommandNotFound

del os.environ["GIT_PYTHON_GIT_EXECUTABLE"]  # it is not for the programs that we start

MAIN = "refs/heads/main"
OLDEST_GIT = (2, 34)
_CHUNK = 256 * limits.KIB
_PIPELINED = 500  # ids that fit in a pipe's buffer, so writing them all cannot block
_OBJECTS_ARE_ABSENT = 2  # as fsck's exit status
_SETTING_UP = ("init", "rev-parse", "config")  # these look at the main git directory
_LEFTOVERS = (
    "*.lock",
    "refs/*/*.lock",
    "objects/tmp_*",
    "objects/pack/tmp_*",
    "objects/pack/.*tmp*",
)
_SETTINGS = (
    "core.bigFileThreshold=2m",  # larger objects stream
    "core.packedGitWindowSize=1m",
    "core.packedGitLimit=4m",
    "core.deltaBaseCacheLimit=16m",
    "core.fsyncMethod=fsync",
    "gc.auto=0",
    "pack.compression=0",  # deltas do the saving
)


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self.large = path, Large(path / "large")
        self._packs = path / "objects" / "pack"
        self._removing = threading.RLock()  # git takes a pack that goes under it for damage
        self._git = Git()
        self._reader: Any = None
        self._running: set[subprocess.Popen[bytes]] = set()
        # None of the user's git config applies.
        self._environment = {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "0",
            "GIT_CONFIG_PARAMETERS": "",
            "GIT_ALLOC_LIMIT": "256m",  # a tiny pack can claim to unpack to gigabytes
        }

    def create(self) -> None:
        """Make the store if there is none, and clear what a crash left in it."""
        try:
            version = self._git.version_info
        except GitCommandNotFound:
            raise LoremeshError("Loremesh needs git, and none is on PATH. Install git.") from None
        except GitCommandError:
            step = (
                "Run: xcode-select --install" if sys.platform == "darwin" else "Install git again."
            )
            raise LoremeshError(
                f"Loremesh needs git, and {shutil.which('git')} does not run. {step}"
            ) from None
        if version < OLDEST_GIT:
            found, needed = (".".join(map(str, v)) for v in (version, OLDEST_GIT))
            raise LoremeshError(f"git {found} is too old. Install git {needed} or newer.")
        self.path.mkdir(exist_ok=True)
        for pattern in _LEFTOVERS:
            for leftover in self.path.glob(pattern):
                leftover.unlink()
        make_partial(self.path)
        init = ("init", "--bare", "--template=", "--initial-branch=main", "--object-format=sha1")
        try:
            self.run(*init)
            self.run("rev-parse")
        except GitUnableError:
            raise
        except StoreError:  # these two hold nothing that `init` cannot write again
            for name in ("HEAD", "config"):
                (self.path / name).unlink(missing_ok=True)
            self.run(*init)
        self.run("config", "gpg.ssh.allowedSignersFile", str(self.path / "allowed_signers"))
        self.run("config", "extensions.worktreeConfig", "true")
        packs.tidy(self._packs)
        self.large.create()

    def close(self) -> None:
        """Stop the reader. The next read starts another."""
        reader, self._reader = self._reader, None
        if reader:
            _end(reader.proc)

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        """Run git and return its output."""
        with self._process(*arguments) as process:
            output, complaint = process.communicate(given)
            _require_success(process, complaint)
            return output

    def _output(self, *arguments: str, given: bytes = b"") -> Iterator[bytes]:
        """Stream the long output of a command that reads all of its input first."""
        with self._process(*arguments) as process:
            assert process.stdin and process.stdout and process.stderr
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(given)
            while chunk := process.stdout.read(_CHUNK):
                yield chunk
            _require_success(process, process.stderr.read())

    @contextmanager
    def _process(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        handle = self._start(*arguments)
        self._running.add(handle.proc)
        try:
            yield handle.proc
        finally:
            self._running.discard(handle.proc)
            _end(handle.proc)

    def read(self, ids: Sequence[str]) -> list[bytes]:
        """Read small objects through one long-lived git process, from one thread."""
        self._reader = self._reader or self._start("cat-file", "--batch")
        asked, answers = self._reader.proc.stdin, self._reader.proc.stdout
        found = []
        try:
            for start in range(0, len(ids), _PIPELINED):
                batch = ids[start : start + _PIPELINED]
                asked.write(_lines(batch))
                asked.flush()
                for _ in batch:
                    size = int(answers.readline().split()[2])
                    if size > limits.OBJECT_BYTES or len(data := answers.read(size)) < size:
                        raise ValueError
                    found.append(data)
                    answers.read(1)
        except (IndexError, ValueError, BrokenPipeError):
            self._require_reader_was_able()
            raise StoreError(f"object {ids[len(found)]} is missing or damaged") from None
        return found

    def _require_reader_was_able(self) -> None:
        """End the reader after a failed read. Raise GitUnableError if the fault was its own."""
        process = self._reader.proc
        try:
            process.stdout.close()  # it may be in the middle of an answer
            with suppress(BrokenPipeError):
                process.stdin.close()
            complaint, status = process.stderr.read(), process.wait()
        finally:
            self.close()
        failure = failure_of(0 if status == -signal.SIGPIPE else status, complaint)
        if isinstance(failure, GitUnableError):
            raise failure

    def stream(self, blob: str, start: int = 0) -> Iterator[bytes]:
        """A stored blob from an offset on. Any thread may read it."""
        if self.large.has(blob):
            yield from self.large.stream(blob, start)
            return
        for chunk in self._output("cat-file", "blob", blob):
            if len(chunk) > start:
                yield chunk[start:]
            start = max(start - len(chunk), 0)

    def objects(self) -> Iterator[tuple[str, str, int]]:
        """The id, kind and size of every object in git, whether or not a commit names it."""
        rest = b""
        for chunk in self._output("cat-file", "--batch-check", "--batch-all-objects", "--buffer"):
            whole, _, rest = (rest + chunk).rpartition(b"\n")
            rows = (line.split() for line in whole.decode().splitlines())
            yield from ((row[0], row[1], int(row[2])) for row in rows if len(row) == 3)

    def blobs(self) -> Iterator[tuple[str, int]]:
        return ((key, size) for key, kind, size in self.objects() if kind == "blob")

    def add(self, objects: Mapping[str, NewObject]) -> None:
        """Store objects in git, durably by the time that it returns."""
        if objects:
            packs.add(objects, self._packs)

    def main(self) -> str | None:
        return self.run("for-each-ref", "--format=%(objectname)", MAIN).decode().strip() or None

    def set_main(self, commit: str) -> None:
        """Move the branch durably, which `update-ref` does not before git 2.36."""
        write_file(self.path / MAIN, f"{commit}\n".encode(), 0o666)

    def allow_signers(self, lines: Iterable[str]) -> None:
        write_file(self.path / "allowed_signers", "".join(lines).encode())

    def needs_repack(self) -> bool:
        return packs.are_many(self._packs)

    def repack(self) -> None:
        """Merge small packs. It drops no object: one may be about to get its ref."""
        with self._removing:
            old = packs.to_merge(self._packs)
            if old and sum(pack.stat().st_size for pack in old) <= self.room():
                names = _lines(pack.name for pack in old)
                self._replace(old, "--stdin-packs", "--no-reuse-delta", given=names)

    def drop(self, blobs: Collection[str]) -> None:
        """Remove blobs from git, by writing each pack that holds one again."""
        with self._removing:
            self.drop_loose(blobs)
            for pack in packs.all_in(self._packs) if blobs else ():
                listing = self.run("show-index", given=pack.with_suffix(".idx").read_bytes())
                held = [line.split()[1] for line in listing.decode().splitlines()]
                if not (kept := [key for key in held if key not in blobs]):
                    packs.remove([pack], self._packs)
                elif len(kept) < len(held):
                    self._replace([pack], given=_lines(kept))

    def drop_loose(self, blobs: Iterable[str]) -> None:
        with self._removing:
            for blob in blobs:
                (self.path / "objects" / blob[:2] / blob[2:]).unlink(missing_ok=True)

    def _replace(self, old: list[Path], *options: str, given: bytes) -> None:
        options += ("--quiet", "--delta-base-offset", str(self._packs / "pack"))
        try:
            names = self.run("pack-objects", *options, given=given).decode().split()
        finally:
            for partial in self._packs.glob("tmp_pack_*"):  # which a git that failed leaves
                partial.unlink()
        new = [self._packs / f"pack-{name}.pack" for name in names]
        packs.promise(new)
        packs.remove((pack for pack in old if pack not in new), self._packs)

    def interrupt(self) -> None:
        """End the git processes that other threads are waiting for. The store stays sound."""
        for process in list(self._running):
            signal_git(process.pid, signal.SIGTERM)

    def room(self) -> int:
        """Bytes that may still be written, leaving some for the user's own saves."""
        return shutil.disk_usage(self.path).free - 16 * limits.MIB

    def disk_bytes(self) -> int:
        """The room that it takes. This looks at every file, so keep it off the vault's thread."""
        blocks = 0
        for folder, _, names in os.walk(self.path):
            for name in names:
                with suppress(FileNotFoundError):
                    blocks += os.lstat(f"{folder}/{name}").st_blocks
        return blocks * 512

    def has_room_for(self, blob: str, size: int) -> bool:
        """Whether a blob fits, counting what has come of it already."""
        begun = self.large.layout(f"{blob}{UNFINISHED}")
        return size - (begun.size if begun else 0) <= self.room()

    def damage(self) -> str | None:
        """What git finds wrong with the store. GitUnableError if it could not find out."""
        try:
            with self._removing:
                with self._process("fsck", "--no-dangling", "--no-progress") as process:
                    complaint = process.communicate()[1]
                    if process.returncode != _OBJECTS_ARE_ABSENT or b"error" in complaint:
                        _require_success(process, complaint)
                # Blobs may be absent, but no commit or tree.
                self.run("rev-list", "--objects", "--filter=blob:none", "--quiet", "--all")
        except GitUnableError:
            raise
        except StoreError as error:
            try:
                self.run("version")  # a broken installation fails at everything
            except StoreError:
                raise GitUnableError(str(error)) from None
            return str(error)
        return None

    def damaged_files(self) -> list[str]:
        """The large blobs in `main` whose bytes are not what was stored."""
        entries = self.run("ls-tree", "-r", MAIN).splitlines() if self.main() else []
        blobs = {entry.split()[2].decode() for entry in entries}
        return [blob for blob in blobs if self.large.has(blob) and not self.large.is_sound(blob)]

    def is_empty(self) -> bool:
        return not any(path.is_file() for path in self.path.glob("objects/*/*"))

    def _start(self, *arguments: str) -> Any:
        git_dir = self.path if arguments[0] in _SETTING_UP else own_git_dir(self.path)
        try:
            return self._git.execute(
                git_command(git_dir, _SETTINGS, arguments),
                istream=subprocess.PIPE,
                as_process=True,
                env=self._environment,
                pipesize=_CHUNK,
                start_new_session=True,  # Ctrl-C is for the node, which then stops in order
            )
        except (GitCommandNotFound, OSError) as error:
            raise GitUnableError(f"git could not run: {error.__cause__ or error}") from None


def _require_success(process: "subprocess.Popen[bytes]", complaint: bytes) -> None:
    if status := process.wait():
        raise failure_of(status, complaint)


def _end(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    for stream in (process.stdin, process.stdout, process.stderr):
        with suppress(BrokenPipeError):
            if stream:
                stream.close()
    process.wait()


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
