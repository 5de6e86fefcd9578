"""Brings one branch of the mirror up to the vault, in as many pushes as that takes."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, TypeVar

from protocol import limits
from vault.mirror.commands import Call, Pusher, commands
from vault.mirror.contents import Contents
from vault.mirror.plan import PUSH_FILES, Planner, Refusals, Step, steps_of
from vault.mirror.remote import PushRefusedError, Remote
from vault.vault import Backlog, Vault, Version

log = logging.getLogger("mirror")
T = TypeVar("T")
_ASKED_AT_ONCE = 500  # so that no save waits long for its thread
_SPARE_BYTES = 128 * limits.MIB


class LeftOut(NamedTuple):
    """A present file that the mirror lacks."""

    version: Version
    why: Literal["refused", "absent", "no room"]


@dataclass
class Branch:
    remote: Remote
    name: str
    head: str | None
    contents: Contents

    async def advance(
        self, backlog: Backlog, pusher: Pusher, call: Call, *, offer_again: bool
    ) -> list[LeftOut]:
        """Push the backlog. A push that is refused is halved until one file is to blame."""
        steps = await _steps(backlog, call)
        files = await self.remote.files(self.head)
        absent, room = await _absent(steps, backlog, files, call), self.remote.room()

        def is_at_hand(version: Version) -> bool:
            return version.blob not in absent and version.size < max(room - _SPARE_BYTES, room / 4)

        refusals = Refusals(() if offer_again else self.contents.left_out)
        planner = Planner(notes=backlog.notes, refusals=refusals, is_at_hand=is_at_hand)
        most_files = PUSH_FILES
        while True:
            before = self.contents._replace(mesh=pusher.mesh)
            batch = planner.batch(steps, files, before, most_files)
            try:
                if batch.commits or batch.contents != self.contents:
                    built = await self.remote.build(commands(batch, self.head, pusher, call))
                    await self._push(built, batch.contents)
                    files = await self.remote.files(built)
            except PushRefusedError as refusal:
                if not batch.added or await self._has_moved():
                    raise
                # After one file comes a push with none, which fails if the host takes nothing.
                most_files = len(batch.added) // 2
                if not most_files and refusals.add(batch.added[0]):
                    log.warning("The mirror's host refused %s: %s", batch.added[0].path, refusal)
                elif not most_files:
                    most_files = 1
            else:
                # Git drops a file that is in a folder's way, so the tree is looked at once more.
                if batch.is_last and not planner.batch([], files, self.contents, 1).commits:
                    return self._left_out(backlog, files, absent)
                steps, most_files = steps[batch.steps_taken :], min(most_files * 4 + 1, PUSH_FILES)
            if self.head:
                await self.remote.keep(self.head)
            await self.remote.start_afresh()

    async def _push(self, commit: str, contents: Contents) -> None:
        await self.remote.push(commit, self.name)
        await self.remote.keep(commit)
        self.head, self.contents = commit, contents

    async def _has_moved(self) -> bool:
        return (await self.remote.branches()).heads.get(self.name, self.head) != self.head

    def _left_out(self, backlog: Backlog, files: dict[str, str], absent: set[str]) -> list[LeftOut]:
        refused = set(self.contents.left_out)
        return [
            LeftOut(v, "refused" if v in refused else "absent" if v.blob in absent else "no room")
            for path, v in sorted(backlog.notes.items())
            if files.get(path) != v.blob
        ]


async def _steps(backlog: Backlog, call: Call) -> list[Step]:
    saved = await _in_turns(Vault.versions_in, [save.commit for save in backlog.saves], call)
    versions = (each for turn in saved for each in turn)
    return [step for pair in zip(backlog.saves, versions, strict=True) for step in steps_of(*pair)]


async def _absent(
    steps: Sequence[Step], backlog: Backlog, files: dict[str, str], call: Call
) -> set[str]:
    """Of the blobs that may be needed, those that this node lacks."""
    changed = [step.version for step in steps if step.version]
    touched = {version.path for version in changed}
    changed += (v for p, v in backlog.notes.items() if p in touched or files.get(p) != v.blob)
    blobs = list({version.blob for version in changed if version.blob})
    return set().union(*await _in_turns(Vault.absent, blobs, call))


async def _in_turns(method: Callable[[Vault, list[str]], T], ids: list[str], call: Call) -> list[T]:
    def ask(start: int, vault: Vault) -> T:
        return method(vault, ids[start : start + _ASKED_AT_ONCE])

    return [await call(partial(ask, start)) for start in range(0, len(ids), _ASKED_AT_ONCE)]
