"""The remote, and a scratch git directory for talking to it.

Between pushes only the last commit and its trees are kept, and no file's bytes: a copy of history
here would undo pruning and erasure.
"""

import asyncio
import re
import shutil
import tempfile
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from vault.mirror.contents import Commit
from vault.mirror.git import REMOTE, Git, GitError
from vault.system.durable import write_file

BUILT = "refs/built"
_HEADS = "refs/heads/"
_REFUSAL = re.compile(r"\[remote rejected\]|exceeds maximum allowed size|(HTTP|error:) 413\b")


class PushRefusedError(GitError):
    """The host was reached, and would not take a push."""


class Branches(NamedTuple):
    default: str | None  # None unless it exists
    heads: dict[str, str]


class Remote:
    def __init__(self, folder: Path, url: str) -> None:
        self._folder, self._git = folder, Git(folder / "scratch", url)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            await self.start_afresh()
            await self._git.keep_ssh_from_prompting()
            yield
        finally:
            await asyncio.shield(asyncio.to_thread(clear_scratch, self._folder))

    def room(self) -> int:
        return shutil.disk_usage(self._folder).free

    async def branches(self) -> Branches:
        listing = await self._git.text("ls-remote", "--symref", REMOTE, "HEAD", f"{_HEADS}*")
        default = re.search(rf"^ref: {_HEADS}(\S+)\tHEAD$", listing, re.MULTILINE)
        rows = re.findall(rf"^([0-9a-f]+)\t{_HEADS}(\S+)$", listing, re.MULTILINE)
        heads = {branch: head for head, branch in rows}
        return Branches(default[1] if default and default[1] in heads else None, heads)

    async def unborn_branch(self) -> str:
        """Find which branch an empty remote will check out. Only a clone learns that."""
        with tempfile.TemporaryDirectory(dir=self._folder) as clone:
            await self._git.run("clone", "--bare", "--template=", "--", self._git.url, clone)
            return await self._git.text(f"--git-dir={clone}", "symbolic-ref", "--short", "HEAD")

    async def recent(self, branch: str, head: str, depth: int) -> list[Commit]:
        """A branch's last commits, its head first. They are fetched, unless the tip is enough."""
        if depth > 1 or not (self._folder / f"{head}.tip").exists():
            head = await self._fetch(branch, depth)
        fields = "--format=%H%n%T%n%P%n%ce%n%B%x00"
        text = await self._git.text("rev-list", "--topo-order", "--no-commit-header", fields, head)
        rows = (f"{row.lstrip()}\n".split("\n", 4) for row in text.split("\0")[:-1])
        return [Commit(row[0], row[1], row[2].split(), row[3], row[4]) for row in rows]

    async def files(self, commit: str | None) -> dict[str, str]:
        """Each path in a commit, with its blob."""
        listing = await self._git.run("ls-tree", "-r", "-z", commit) if commit else b""
        rows = (row.split("\t", 1) for row in listing.decode(errors="replace").split("\0")[:-1])
        return {path: entry[-40:] for entry, path in rows}

    async def build(self, commands: AsyncIterable[bytes]) -> str:
        """Give `git fast-import` commands that commit to `BUILT`, and return the last commit."""
        await self._git.run("fast-import", "--quiet", "--force", "--done", given=commands)
        return await self._git.text("rev-parse", BUILT)

    async def push(self, commit: str, branch: str) -> None:
        # A thin pack is made against the files of the tip, which are not here.
        try:
            await self._git.run(
                "push", "--progress", "--no-thin", REMOTE, f"{commit}:{_HEADS}{branch}"
            )
        except GitError as error:
            if _REFUSAL.search(error.complaint):
                raise PushRefusedError("push", error.complaint) from None
            raise

    async def replace(self, branch: str, old: str, new: str, deleted: Iterable[str]) -> None:
        """Force a branch, unless it has moved from `old`, and delete others: all, or nothing."""
        lease = f"--force-with-lease={_HEADS}{branch}:{old}"
        changes = [f"{new}:{_HEADS}{branch}", *(f":{_HEADS}{name}" for name in deleted)]
        await self._git.run("push", "--progress", "--atomic", lease, REMOTE, *changes)

    async def delete(self, branch: str) -> None:
        await self._git.run("push", REMOTE, f":{_HEADS}{branch}")

    async def keep(self, commit: str) -> None:
        """Make this the tip, which the next push need not fetch."""
        if not (tip := self._folder / f"{commit}.tip").exists():
            trees = await self._git.text("ls-tree", "-r", "-d", commit)
            ids = [commit, await self._git.text("rev-parse", f"{commit}^{{tree}}")]
            ids += re.findall(r"^\d+ tree (\w+)", trees, re.MULTILINE)
            wanted = "".join(f"{each}\n" for each in ids).encode()
            pack = await self._git.run("pack-objects", "--stdout", "--window=0", given=wanted)
            self._forget_tip()
            await asyncio.to_thread(write_file, tip, pack)

    async def start_afresh(self) -> None:
        """Make the scratch directory, with only the tip in it."""
        self._folder.mkdir(exist_ok=True)
        await asyncio.to_thread(clear_scratch, self._folder)
        await self._git.run("init", "--bare", "--template=", "--object-format=sha1")
        for tip in self._folder.glob("*.tip"):
            try:
                await self._git.run("index-pack", "--stdin", "--promisor", given=tip.read_bytes())
            except GitError:  # it can be fetched again
                tip.unlink()
            else:
                for name in ("shallow", "refs/tip"):
                    (self._git.path / name).write_text(f"{tip.stem}\n")

    async def _fetch(self, branch: str, depth: int) -> str:
        """Fetch without files where the host can, and else only with those that the tip lacks."""
        options = ["--progress", "--no-tags", f"--depth={depth}", "--filter=blob:none"]
        command = ["fetch", *options, REMOTE, f"+{_HEADS}{branch}:refs/fetched"]
        try:
            await self._git.run(*command)
        except GitError as error:
            if "unresolved delta" not in error.complaint and "promisor" not in error.complaint:
                raise
            # The host sent changes to the tip's files, and does not serve those by id.
            self._forget_tip()
            await self.start_afresh()
            await self._git.run(*command)
        return await self._git.text("rev-parse", "refs/fetched")

    def _forget_tip(self) -> None:
        for tip in self._folder.glob("*.tip"):
            tip.unlink()


def clear_scratch(folder: Path) -> None:
    """Delete all but the tip. After a crash, the rest may hold files' bytes."""
    for path in folder.glob("*"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.suffix != ".tip":
            path.unlink(missing_ok=True)
