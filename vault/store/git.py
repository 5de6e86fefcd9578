"""The git directory. Every git process that touches it starts here."""

import os
import shutil
import signal
import subprocess
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from protocol import limits
from protocol.errors import LoremeshError
from vault.store.failures import GitUnableError, StoreError, failure_of
from vault.store.loose import LOOSE_BYTES, LooseWriter, location, read_loose
from vault.store.pack import NewObject, write_pack
from vault.store.process import git_command, signal_git
from vault.system.durable import write_file

os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # a missing git gets our message, below
from git import Git, GitCommandNotFound

MAIN = "refs/heads/main"
OLDEST_GIT = (2, 34)
_NO_LARGE = f"--filter=blob:limit={LOOSE_BYTES}"
_CHUNK = 256 * limits.KIB
_PIPELINED = 500  # ids that fit in a pipe's buffer, so writing them all cannot block
_PACKS_BEFORE_REPACK = 40
_KEPT_PACK_BYTES = 32 * limits.MIB  # a larger pack is not worth copying again
_LEFTOVERS = (
    "*.lock",
    "refs/*/*.lock",
    "objects/tmp_*",
    "objects/pack/tmp_*",
    "objects/pack/.tmp*",
)
_SETTINGS = (
    "core.bigFileThreshold=2m",  # larger objects stream
    "core.packedGitWindowSize=1m",
    "core.packedGitLimit=4m",
    "core.deltaBaseCacheLimit=16m",
    "core.fsyncMethod=fsync",
    "gc.auto=0",
    "pack.compression=0",  # deltas do the saving; compressing attachments takes minutes
    "repack.writeBitmaps=false",
)


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._git = Git()
        self._reader: Any = None
        self._running: set[subprocess.Popen[bytes]] = set()
        self._adding, self._adders, self._has_leftovers = threading.Lock(), 0, False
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
        if version < OLDEST_GIT:
            found, needed = (".".join(map(str, v)) for v in (version, OLDEST_GIT))
            raise LoremeshError(f"git {found} is too old. Install git {needed} or newer.")
        self.path.mkdir(exist_ok=True)
        for pattern in _LEFTOVERS:
            for leftover in self.path.glob(pattern):
                leftover.unlink()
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

    def close(self) -> None:
        """Stop the reader. The next read starts another."""
        reader, self._reader = self._reader, None
        if reader:
            _end(reader.proc)

    def run(self, *arguments: str, given: bytes = b"", streamed: Iterable[bytes] = ()) -> bytes:
        """Run git and return its output.

        `streamed` is for long input to a command that says little before its input ends.
        """
        with self._process(*arguments) as process:
            assert process.stdin
            with suppress(BrokenPipeError):  # git stopped early, and says why below
                process.stdin.writelines(streamed)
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

    def stream(self, blob: str) -> Iterator[bytes]:
        try:
            descriptor = os.open(location(self.path / "objects", blob), os.O_RDONLY)
        except FileNotFoundError:  # it is in a pack
            yield from self._output("cat-file", "blob", blob)
            return
        try:
            yield from read_loose(descriptor)
        except zlib.error as error:
            raise StoreError(f"object {blob} is damaged: {error}") from None
        finally:
            os.close(descriptor)

    def blob_sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Find each blob's size, leaving out whatever is missing or is not a blob."""
        lines = self.run("cat-file", "--batch-check", "--buffer", given=_lines(ids))
        rows = (line.split() for line in lines.decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def new_blob(self, size: int) -> LooseWriter:
        return LooseWriter(self.path / "objects", size)

    def add(self, objects: Iterable[NewObject]) -> None:
        """Store objects, durably by the time that it returns."""
        packed = []
        for kind, data in objects:
            if kind == "blob" and len(data) >= LOOSE_BYTES:
                with closing(self.new_blob(len(data))) as blob:
                    blob.write(data)
                    blob.keep()
            else:
                packed.append((kind, data))
        if packed:
            self.add_pack(write_pack(packed))

    def add_pack(self, pack: Iterable[bytes], *, strict: bool = False) -> None:
        checks = ["--strict"] if strict else []
        self._write_pack("index-pack", "--stdin", *checks, given=pack)

    def _write_pack(self, *arguments: str, given: Iterable[bytes] = ()) -> None:
        with self._adding:
            self._adders += 1
        try:
            self.run(*arguments, streamed=given)
        except BaseException:
            self._has_leftovers = True
            raise
        finally:
            self._end_adding()

    def _end_adding(self) -> None:
        """Clear the partial packs of any git that failed, once no other is writing one.

        We are not told their names, so they cannot be told from a pack that is under way.
        """
        with self._adding:
            self._adders -= 1
            if self._has_leftovers and not self._adders:
                self._has_leftovers = False
                for leftover in self.path.glob("objects/pack/tmp_pack_*"):
                    leftover.unlink(missing_ok=True)

    def pack(self, wanted: list[str], had: list[str], *, without_large: bool) -> Iterator[bytes]:
        """Stream a pack of what is wanted and not had. It reuses deltas, and looks for no more."""
        options = ["--revs", "--stdout", "--quiet", "--delta-base-offset", "--window=0"]
        if without_large:
            options.append(_NO_LARGE)
        return self._output("pack-objects", *options, given=_range(wanted, had))

    def large_blobs(self, wanted: list[str], had: list[str]) -> dict[str, int]:
        """List what `pack` leaves out, with sizes."""
        options = ["--objects", "--stdin", "--quiet", _NO_LARGE, "--filter-print-omitted"]
        lines = self.run("rev-list", *options, given=_range(wanted, had)).decode().split()
        return self.blob_sizes(line[1:] for line in lines if line.startswith("~"))

    def main(self) -> str | None:
        return self.run("for-each-ref", "--format=%(objectname)", MAIN).decode().strip() or None

    def set_main(self, commit: str) -> None:
        self.run("update-ref", MAIN, commit)

    def allow_signers(self, lines: Iterable[str]) -> None:
        write_file(self.path / "allowed_signers", "".join(lines).encode())

    def needs_repack(self) -> bool:
        names = os.listdir(self.path / "objects" / "pack")
        packs = [name for name in names if name.endswith(".pack")]
        kept = [name for name in names if name.endswith(".keep")]
        return len(packs) - len(kept) >= _PACKS_BEFORE_REPACK

    def repack(self) -> None:
        """Merges small packs, and drops no object: one may be about to get its ref."""
        packs = self.path.glob("objects/pack/pack-*.pack")
        copied = [pack for pack in packs if not pack.with_suffix(".keep").exists()]
        if sum(f.stat().st_size for f in [*copied, *self.path.glob("objects/??/*")]) > self.room():
            return  # to try would fill the disk after each save
        self._write_pack("repack", "--geometric=2", "-d", "-f", "-n", "--quiet")
        for pack in self.path.glob("objects/pack/pack-*.pack"):
            if pack.stat().st_size > _KEPT_PACK_BYTES:
                pack.with_suffix(".keep").touch()

    def interrupt(self) -> None:
        """End the git processes that other threads are waiting for. The store stays sound."""
        for process in list(self._running):
            signal_git(process.pid, signal.SIGTERM)

    def room(self) -> int:
        """Bytes that may still be written, leaving some for the user's own saves."""
        return shutil.disk_usage(self.path).free - 16 * limits.MIB

    def damage(self) -> str | None:
        """What git finds wrong with the store. GitUnableError if it could not find out."""
        try:
            self.run("fsck", "--no-dangling", "--no-progress")
        except GitUnableError:
            raise
        except StoreError as error:
            try:
                self.run("version")  # a broken installation fails at everything
            except StoreError:
                raise GitUnableError(str(error)) from None
            return str(error)
        return None

    def is_empty(self) -> bool:
        return not any(path.is_file() for path in self.path.glob("objects/*/*"))

    def _start(self, *arguments: str) -> Any:
        try:
            return self._git.execute(
                git_command(self.path, _SETTINGS, arguments),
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


def _range(wanted: list[str], had: list[str]) -> bytes:
    return _lines([*wanted, *(f"^{commit}" for commit in had)])
