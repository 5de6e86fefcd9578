"""Chooses the branch that a push goes to, and never forces.

A node adds to the default branch only if it holds every edit that is there, so it never goes back.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from protocol.errors import LoremeshError
from vault.mirror.branch import Branch, LeftOut
from vault.mirror.commands import Call, Pusher
from vault.mirror.contents import Commit, Contents, contents_of
from vault.mirror.git import GitError
from vault.mirror.remote import Branches, Remote
from vault.vault import Backlog

_ATTEMPTS = 5
_SEARCHED_COMMITS = 50
_AN_EMPTY_ONE = "Nothing was pushed. Give an empty repository, with no README."


class Outcome(NamedTuple):
    branch: str | None  # the one that holds all this node's edits; None if there are none
    is_behind: bool = False  # the default branch has edits that this node lacks
    left_out: tuple[LeftOut, ...] = ()


@dataclass
class Push:
    remote: Remote
    pusher: Pusher
    call: Call
    offer_again: bool = False  # the files that the host has refused

    async def run(self) -> Outcome:
        async with self.remote.opened():
            branches = await self.remote.branches()
            for _ in range(_ATTEMPTS):
                try:
                    outcome = await self._offer(branches)
                except GitError:
                    tried, branches = branches, await self.remote.branches()
                    if branches == tried:  # else another node was quicker
                        raise
                    continue
                if branches.default or not outcome.branch or outcome.is_behind:
                    return outcome
                if (branches := await self.remote.branches()).default:
                    return outcome._replace(branch=branches.default)
                return outcome._replace(branch=await self._try_the_other_name(branches))
        raise LoremeshError("The remote kept changing during the push.")

    async def _offer(self, branches: Branches) -> Outcome:
        has_history = bool(await self.call(lambda vault: vault.tips()))
        if not branches.heads:
            if not has_history:
                return Outcome(None)
            name = await self.remote.unborn_branch()
            return await self._advance(Branch(self.remote, name, None, Contents(None)))
        name = branches.default or min(branches.heads)
        branch, recent = await self._read(name, branches.heads[name])
        if not has_history:
            return Outcome(None, is_behind=True)
        if await self._has_all(branch.contents.holds):
            return await self._advance(branch)
        if branch.contents.mesh != self.pusher.mesh and not await self._has_any(recent):
            raise LoremeshError(f"The remote holds another vault's history. {_AN_EMPTY_ONE}")
        return await self._keep_own_edits(branch, branches)

    async def _advance(self, branch: Branch, backlog: Backlog | None = None) -> Outcome:
        backlog = backlog or await self.call(lambda vault: vault.backlog(branch.contents.holds))
        left_out = await branch.advance(
            backlog, self.pusher, self.call, offer_again=self.offer_again
        )
        return Outcome(branch.name, left_out=tuple(left_out))

    async def _keep_own_edits(self, default: Branch, branches: Branches) -> Outcome:
        """Push the edits of this node that the default branch lacks to a branch of its own."""
        if not (await self._own_backlog(default.contents.holds)).saves:
            return Outcome(default.name, is_behind=True)
        name = f"nodes/{self.pusher.node[:8]}"
        own = Branch(self.remote, name, default.head, default.contents)
        if name in branches.heads:
            own, _ = await self._read(name, branches.heads[name])
        backlog = await self._own_backlog([*default.contents.holds, *own.contents.holds])
        return (await self._advance(own, backlog))._replace(is_behind=True)

    async def _own_backlog(self, holds: Iterable[str]) -> Backlog:
        backlog = await self.call(lambda vault: vault.backlog(holds))
        return backlog._replace(saves=[s for s in backlog.saves if s.node == self.pusher.node])

    async def _read(self, name: str, head: str) -> tuple[Branch, list[str]]:
        """Find what a branch holds, and refuse if someone else has changed its files.

        Also returns the commits that were looked at.
        """
        commits = await self.remote.recent(name, head, 1)
        if not commits[0].stated_contents():
            commits = await self.remote.recent(name, head, _SEARCHED_COMMITS)
        top, recent = commits[0], {commit.id: commit for commit in commits}
        await self.remote.keep(top.id)
        if not (last := _last_by_a_node(top, recent)):
            raise LoremeshError(f"The remote's {name} holds other content. {_AN_EMPTY_ONE}")
        if last.tree != top.tree:
            raise LoremeshError(
                f"The remote's {name} was changed outside the mesh, in commit {top.id[:8]}, and a "
                "push would bury that. Copy the change into the vault, then `git revert` it there."
            )
        return Branch(self.remote, name, top.id, contents_of(last, recent)), list(recent)

    async def _has_all(self, commits: Iterable[str]) -> bool:
        return not await self.call(lambda vault: vault.lacks(commits))

    async def _has_any(self, commits: Iterable[str]) -> bool:
        return await self.call(lambda vault: any(not vault.lacks([each]) for each in commits))

    async def _try_the_other_name(self, branches: Branches) -> str:
        """Push under the other usual name, for a server that does not name its unborn branch."""
        first = min(branches.heads)
        if "main" not in branches.heads or "master" not in branches.heads:
            other = "main" if "master" in branches.heads else "master"
            await self.remote.push(branches.heads[first], other)
            if default := (await self.remote.branches()).default:
                return default
        raise LoremeshError(
            "The remote's default branch does not exist, so a clone would be empty. "
            "Make `main` its default branch."
        )


def _last_by_a_node(head: Commit, recent: dict[str, Commit]) -> Commit | None:
    commit: Commit | None = head
    while commit and not commit.is_by_a_node:
        commit = recent.get(commit.parents[0]) if commit.parents else None
    return commit
