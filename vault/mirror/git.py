"""Runs git for the mirror: with the user's credentials, no prompts, and no password on show."""

import asyncio
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from protocol.errors import LoremeshError
from vault.store.process import git_command, signal_git

REMOTE = "loremesh-mirror"
STALL_SECONDS = 120.0
_LOGIN = re.compile(r"(?<=://)(.*)@", re.DOTALL)
_SETTINGS = (
    "core.bigFileThreshold=16m",  # larger files stream
    "core.ignoreCase=false",  # else a Mac would fold two names into one
    "credential.interactive=false",
    "fastimport.unpackLimit=0",
    "gc.auto=0",
    "init.defaultBranch=master",  # the guess, for a server too old to name its unborn branch
    "maintenance.auto=false",
    "pack.compression=1",
    "pack.window=0",  # fast-import has found the changes; to look again takes most of a push
    "push.gpgSign=false",
    f"remote.{REMOTE}.promisor=true",  # it has the files that the trees here name
)
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never"}
_CHATTER = re.compile(r"^(remote: )?(hint:|To |Total |Delta )|objects: |deltas: ")
_LOGIN_HELPER = (
    "credential.helper=",
    r"""credential.helper=!f() { printf 'username=%s\npassword=%s\n' "$LOGIN" "$PASSWORD"; }; f""",
)
Input = bytes | AsyncIterable[bytes]


class GitError(LoremeshError):
    def __init__(self, command: str, complaint: str) -> None:
        self.complaint = re.sub(r"://[^/\s]*@", "://***@", complaint)
        lines = (line.strip() for line in self.complaint.splitlines())
        gist = " ".join(line for line in lines if line and not _CHATTER.search(line))
        super().__init__(f"git {command} failed: {gist[:500]}")


def shown(url: str) -> str:
    """Hide the login in a URL. Over HTTP, a user name alone is often a token."""
    login = _LOGIN.search(url)
    is_plain = not login or (url.startswith("ssh://") and ":" not in login[1])
    return url if is_plain else _LOGIN.sub("***@", url)


class Git:
    """Git in one directory, with the URL as the remote called `REMOTE`."""

    def __init__(self, path: Path, url: str) -> None:
        if not url.strip() or url.startswith("-") or not unquote(url).isprintable():
            raise LoremeshError("That is not a git URL. Give one that `git clone` takes.")
        self.path, self.url = path, url
        self._settings: tuple[str, ...] = _SETTINGS
        self._environment = {**_NO_PROMPTS, "LC_ALL": "C"}
        if (login := _LOGIN.search(url)) and ":" in login[1]:
            if "/" in login[1] or not url.startswith(("http://", "https://")):
                raise LoremeshError(
                    "A password goes only in an HTTP(S) URL, with / written as %2F."
                )
            # Out of the URL, it shows neither in `ps` nor in git's messages.
            user, _, password = map(unquote, login[1].partition(":"))
            self.url, self._settings = _LOGIN.sub("", url), _SETTINGS + _LOGIN_HELPER
            self._environment |= {"LOGIN": user, "PASSWORD": password}
        self._settings += (f"remote.{REMOTE}.url={self.url}",)

    async def keep_ssh_from_prompting(self) -> None:
        """With nowhere to prompt, ssh would try empty passwords, and servers ban for that."""
        own = await self.text("config", "--default=", "core.sshCommand")
        if not own and "GIT_SSH" not in os.environ:
            self._settings += ("core.sshCommand=ssh -o BatchMode=yes",)

    async def text(self, *arguments: str, given: Input = b"") -> str:
        return (await self.run(*arguments, given=given)).decode(errors="replace").strip()

    async def run(self, *arguments: str, given: Input = b"") -> bytes:
        """Run git until it ends or stops reporting progress, and return its output.

        Output goes to files: a shared ssh connection would hold a pipe open after git has ended.
        """
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as complaint:
            process = await asyncio.create_subprocess_exec(
                *git_command(self.path, self._settings, arguments),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=complaint,
                env=os.environ | self._environment,
                start_new_session=True,  # with no terminal, ssh cannot prompt
            )
            try:
                assert process.stdin
                await _feed(process.stdin, given)
                await _wait(process, complaint.fileno())
            finally:
                if process.returncode is None:
                    signal_git(process.pid, signal.SIGKILL)
                    await process.wait()
            output.seek(0)
            complaint.seek(0)
            if process.returncode:
                raise GitError(arguments[0], complaint.read().decode(errors="replace"))
            return output.read()


async def _feed(pipe: asyncio.StreamWriter, given: Input) -> None:
    with suppress(ConnectionError):  # git stopped early, and says why
        if isinstance(given, bytes):
            pipe.write(given)
        else:
            async for data in given:
                pipe.write(data)
                await pipe.drain()
    pipe.close()


async def _wait(process: asyncio.subprocess.Process, complaint: int) -> None:
    progress = -1
    while process.returncode is None:
        before, progress = progress, os.fstat(complaint).st_size
        if progress == before:
            raise LoremeshError("The remote does not answer.")
        with suppress(TimeoutError):
            async with asyncio.timeout(STALL_SECONDS):
                await process.wait()
