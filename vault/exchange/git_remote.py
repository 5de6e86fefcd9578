"""Pushes the store's history to a git remote, never by force.

A commit goes on the remote's default branch only if it holds every edit that is there already. So
the branch never goes back, and the edits that its head names stand for all the edits below it.
"""

import asyncio
import os
import re
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from protocol.commits import SECOND, write_snapshot
from protocol.errors import LoremeshError
from vault.store.process import git_command, signal_git

STALL_SECONDS = 120.0
_ATTEMPTS = 5
_HEADS = "refs/heads/"
_LOGIN = re.compile(r"(?<=://)(.*)@", re.DOTALL)
_NODE_ADDRESS, _MERGE_ADDRESS = re.compile(r"[0-9a-f]{32}@loremesh"), "merge@loremesh"
_AN_EMPTY_ONE = "Nothing was pushed. Give an empty repository, with no README."
_SETTINGS = (
    "credential.interactive=false",
    "gc.autoDetach=false",
    "init.defaultBranch=master",  # the guess, for a server too old to name its unborn branch
    "push.gpgSign=false",
)
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_CHATTER = re.compile(r"^(hint:|To |Total |Delta )|objects: |deltas: ")
_LOGIN_HELPER = (
    "credential.helper=",
    r"""credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$LOGIN" "$PASSWORD"; }; f""",
)


class GitError(LoremeshError):
    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code


class _Commit(NamedTuple):
    id: str
    tree: str
    time: int
    address: str
    parents: list[str]

    @property
    def is_edit(self) -> bool:
        return bool(_NODE_ADDRESS.fullmatch(self.address))

    @property
    def is_by_a_node(self) -> bool:
        return self.is_edit or self.address == _MERGE_ADDRESS


class Outcome(NamedTuple):
    branch: str | None  # the one that holds all this node's edits; None if there are none
    is_behind: bool = False  # the default branch has edits that this node lacks


def shown(url: str) -> str:
    """Hide the login in a URL. Over HTTP, a user name alone is often a token."""
    login = _LOGIN.search(url)
    is_plain = not login or (url.startswith("ssh://") and ":" not in login[1])
    return url if is_plain else _LOGIN.sub("***@", url)


class Remote:
    """Works in a git directory of its own, which borrows the store's objects and adds none.

    That directory lies inside the store's, so that the two are set aside together.
    """

    def __init__(self, store: Path, url: str) -> None:
        if not url.strip() or url.startswith("-") or not unquote(url).isprintable():
            raise LoremeshError("That is not a git URL. Give one that `git clone` takes.")
        self._path, self._url = store / "mirror.git", url
        self._settings: tuple[str, ...] = _SETTINGS
        self._environment = dict(_NO_PROMPTS)
        if (login := _LOGIN.search(url)) and ":" in login[1]:
            if "/" in login[1] or not url.startswith(("http://", "https://")):
                raise LoremeshError(
                    "A password goes only in an HTTP(S) URL, with / written as %2F."
                )
            # Out of the URL, it shows neither in `ps` nor in git's messages.
            user, _, password = map(unquote, login[1].partition(":"))
            self._url, self._settings = _LOGIN.sub("", url), _SETTINGS + _LOGIN_HELPER
            self._environment |= {"LOGIN": user, "PASSWORD": password}

    async def push(self, main: str | None, own_branch: str) -> Outcome:
        """Push `main` to the default branch or, for as long as that cannot be, to `own_branch`."""
        await self._prepare()
        default, heads = await self._list()
        for _ in range(_ATTEMPTS):
            try:
                outcome = await self._offer(main, default, heads, own_branch)
            except GitError:
                tried, (default, heads) = heads, await self._list()
                if heads == tried:  # else another node was quicker
                    raise
                continue
            if default or not main:
                await self._git("gc", "--auto", "--quiet")
                return outcome
            default, heads = await self._list()
            if not default and {"main", "master"} <= heads.keys():
                raise LoremeshError(
                    "The remote's default branch does not exist, so a clone would be empty. "
                    "Make `main` its default branch."
                )
        raise LoremeshError("The remote kept changing during the push.")

    async def _offer(
        self, main: str | None, default: str | None, heads: dict[str, str], own_branch: str
    ) -> Outcome:
        if not heads:
            return Outcome(main and await self._advance(await self._unborn_branch(), None, main))
        branch = default or min(heads)
        head = await self._fetch(branch, heads[branch])
        theirs = await self._last_by_a_node(head, branch)
        if not main:
            return Outcome(None, is_behind=True)
        if await self._holds(main, theirs):
            if not default:  # the first guess at its name was wrong
                return Outcome(
                    await self._advance("main" if "master" in heads else "master", None, main)
                )
            return Outcome(await self._advance(branch, head, main))
        if not await self._succeeds("merge-base", main, head):
            raise LoremeshError(f"The remote holds another vault's history. {_AN_EMPTY_ONE}")
        if not await self._holds(head, await self._read(main)):
            branch, own = own_branch, heads.get(own_branch)
            await self._advance(branch, own and await self._fetch(branch, own), main)
        return Outcome(branch, is_behind=True)

    async def _advance(self, branch: str, head: str | None, main: str) -> str:
        ours = await self._read(main)
        if head and await self._holds(head, ours):
            return branch
        if head and not await self._is_ancestor(head, main):
            parents = list(dict.fromkeys([head, *await self._edits_of(ours)]))
            time = max(ours.time, (await self._read(head)).time)
            raw = write_snapshot(ours.tree, parents, time * SECOND)  # the same on every node
            main = await self._git("hash-object", "-t", "commit", "-w", "--stdin", given=raw)
        await self._git("push", "--progress", "--", self._url, f"{main}:{_HEADS}{branch}")
        await self._git("update-ref", _seen(branch), main)
        return branch

    async def _last_by_a_node(self, head: str, branch: str) -> _Commit:
        """Find the branch's last commit by a node, and refuse if later ones change anything."""
        top = await self._read(head)
        if top.is_by_a_node:
            return top
        search = ["--first-parent", "-1", "--fixed-strings", "--committer=@loremesh>"]
        if not (found := await self._git("rev-list", *search, head)):
            raise LoremeshError(f"The remote's {branch} holds other content. {_AN_EMPTY_ONE}")
        if (last := await self._read(found)).tree != top.tree:
            raise LoremeshError(
                f"The remote's {branch} was changed outside the mesh, in commit {head[:8]}, and a "
                "push would bury that. Copy the change into the vault, then `git revert` it there."
            )
        return last

    async def _holds(self, commit: str, other: _Commit) -> bool:
        """Whether every edit in `other` is in `commit`."""
        return all([await self._is_ancestor(edit, commit) for edit in await self._edits_of(other)])

    async def _edits_of(self, commit: _Commit) -> list[str]:
        if commit.is_edit:
            return [commit.id]
        return [parent for parent in commit.parents if (await self._read(parent)).is_edit]

    async def _is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or await self._succeeds("merge-base", "--is-ancestor", older, newer)

    async def _read(self, commit: str) -> _Commit:
        text = await self._git("rev-list", "-1", "--format=%T%n%ct%n%ce%n%P%n.", commit)
        _, tree, time, address, parents, _ = text.split("\n")
        return _Commit(commit, tree, int(time or 0), address, parents.split())

    async def _list(self) -> tuple[str | None, dict[str, str]]:
        """The remote's default branch, if it exists, and the head of each branch."""
        listing = await self._git("ls-remote", "--symref", "--", self._url, "HEAD", f"{_HEADS}*")
        default = re.search(rf"^ref: {_HEADS}(\S+)\tHEAD$", listing, re.MULTILINE)
        rows = re.findall(rf"^([0-9a-f]+)\t{_HEADS}(\S+)$", listing, re.MULTILINE)
        heads = {branch: head for head, branch in rows}
        return default[1] if default and default[1] in heads else None, heads

    async def _unborn_branch(self) -> str:
        """Find which branch an empty remote will check out. Only a clone learns that."""
        with tempfile.TemporaryDirectory(dir=self._path) as clone:
            await self._git("clone", "--bare", "--template=", "--", self._url, clone)
            return await self._git(f"--git-dir={clone}", "symbolic-ref", "--short", "HEAD")

    async def _fetch(self, branch: str, head: str) -> str:
        seen = _seen(branch)
        if await self._git("for-each-ref", "--format=%(objectname)", seen) == head:
            return head
        options = ["--progress", "--no-tags", "--no-write-fetch-head"]
        await self._git("fetch", *options, "--", self._url, f"+{_HEADS}{branch}:{seen}")
        return await self._git("rev-parse", seen)

    async def _prepare(self) -> None:
        for leftover in self._path.glob("refs/seen/*.lock"):
            leftover.unlink()
        if not (alternates := self._path / "objects" / "info" / "alternates").exists():
            self._path.mkdir(exist_ok=True)
            await self._git("init", "--bare", "--template=", "--object-format=sha1")
            alternates.write_text("../../objects\n")
        # With nowhere to prompt, ssh would try empty passwords, and servers ban for that.
        if "GIT_SSH" not in os.environ and not await self._succeeds("config", "core.sshCommand"):
            self._settings += ("core.sshCommand=ssh -o BatchMode=yes",)

    async def _succeeds(self, *arguments: str) -> bool:
        try:
            await self._git(*arguments)
        except GitError as error:
            if error.code != 1:
                raise
            return False
        return True

    async def _git(self, *arguments: str, given: bytes = b"") -> str:
        command = git_command(self._path, self._settings, arguments)
        code, output, complaint = await _run(command, self._environment, given)
        if code:
            complaint = re.sub(r"://[^/\s]*@", "://***@", complaint)
            raise GitError(f"git {arguments[0]} failed: {_gist(complaint)}", code)
        return output.strip()


async def _run(command: list[str], settings: dict[str, str], given: bytes) -> tuple[int, str, str]:
    """Run git until it ends or stops reporting progress. Return its code, output and complaint.

    Output goes to files: a shared ssh connection would hold a pipe open after git has ended.
    """
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as complaint:
        process = await asyncio.create_subprocess_exec(
            *command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=complaint,
            env=os.environ | settings,
            start_new_session=True,  # with no terminal, ssh cannot prompt
        )
        try:
            assert process.stdin
            process.stdin.write(given)
            process.stdin.close()
            progress = -1
            while process.returncode is None:
                before, progress = progress, os.fstat(complaint.fileno()).st_size
                if progress == before:
                    raise LoremeshError("The remote does not answer.")
                with suppress(TimeoutError):
                    async with asyncio.timeout(STALL_SECONDS):
                        await process.wait()
        finally:
            if process.returncode is None:
                signal_git(process.pid, signal.SIGKILL)
                await process.wait()
        output.seek(0)
        complaint.seek(0)
        said, complained = (file.read().decode(errors="replace") for file in (output, complaint))
        return process.returncode, said, complained


def _seen(branch: str) -> str:
    """Name the ref for a remote branch: in hex, so that `a` and a later `a/b` cannot clash."""
    return f"refs/seen/{branch.encode().hex()}"


def _gist(complaint: str) -> str:
    lines = (line.strip() for line in complaint.splitlines())
    return " ".join(line for line in lines if line and not _CHATTER.search(line))[:500]
