"""Chooses the branch that a push goes to. Only `rewrite` forces.

A node adds to the default branch only if it holds every edit that is there, so it never goes back.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from protocol.errors import LoremeshError
from vault.mirror.branch import Branch, LeftOut
from vault.mirror.commands import Call, Pusher
from vault.mirror.contents import Commit, Contents, contents_of
from vault.mirror.git import GitError
from vault.mirror.remote import Branches, Remote
from vault.vault import Backlog, Vault

_ATTEMPTS = 5
_SEARCHED_COMMITS = 50
_OWN_BRANCHES, _REWRITING = "nodes/", "loremesh-rewriting"
_AN_EMPTY_ONE = "Nothing was pushed. Give an empty repository, with no README."


class Outcome(NamedTuple):
    branch: str | None  # the one that holds all this node's edits; None if there are none
    is_behind: bool = False  # the default branch has edits that this node lacks
    left_out: tuple[LeftOut, ...] = ()
    needs_rewrite: bool = False  # its history may hold what has been erased since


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

    async def rewrite(self) -> Outcome:
        """Replace the remote's history with one made from what this node has now.

        It is built on a branch beside the old one, so that a clone is whole at every moment.
        """
        async with self.remote.opened():
            name, heads = await self.remote.branches()
            if not name:
                raise LoremeshError("The mirror has no history to rewrite.")
            old, _ = await self._read(name, heads[name])
            if not await self._is_up_to(old.contents):
                raise LoremeshError(
                    "The mirror has edits that this node lacks, so it was not rewritten. Sync "
                    "with the member that pushed them, or run this there."
                )
            if _REWRITING in heads:  # an earlier try was cut short
                await self.remote.delete(_REWRITING)
            contents = Contents(None, (), old.contents.left_out, await self._erasures())
            new = Branch(self.remote, _REWRITING, None, contents)
            try:
                outcome = await self._advance(new)
                _require_present_files(outcome.left_out)
                deleted = [_REWRITING, *(each for each in heads if each.startswith(_OWN_BRANCHES))]
                assert old.head and new.head
                await self.remote.replace(name, old.head, new.head, deleted)
            except LoremeshError as error:
                with suppress(LoremeshError):
                    await self.remote.delete(_REWRITING)
                raise LoremeshError(f"The mirror was not rewritten. {error}") from None
            return outcome._replace(branch=name)

    async def _offer(self, branches: Branches) -> Outcome:
        has_history = bool(await self.call(lambda vault: vault.tips()))
        if not branches.heads:
            if not has_history:
                return Outcome(None)
            name = await self.remote.unborn_branch()
            contents = Contents(None, erasures=await self._erasures())
            return await self._advance(Branch(self.remote, name, None, contents))
        name = branches.default or min(branches.heads)
        branch, recent = await self._read(name, branches.heads[name])
        if not has_history:
            return Outcome(None, is_behind=True)
        if await self._is_up_to(branch.contents):
            return await self._advance(branch)
        if branch.contents.mesh != self.pusher.mesh and not await self._has_any(recent):
            raise LoremeshError(f"The remote holds another vault's history. {_AN_EMPTY_ONE}")
        if not set(branch.contents.erasures) <= set(await self._erasures()):
            return Outcome(None, is_behind=True)  # its versions may hold what was erased
        outcome = await self._keep_own_edits(branch, branches)
        return outcome._replace(needs_rewrite=await self._predates_an_erasure(branch))

    async def _advance(self, branch: Branch, backlog: Backlog | None = None) -> Outcome:
        backlog = backlog or await self._backlog(branch.contents.holds)
        left_out = await branch.advance(
            backlog, self.pusher, self.call, offer_again=self.offer_again
        )
        return Outcome(branch.name, False, tuple(left_out), await self._predates_an_erasure(branch))

    async def _keep_own_edits(self, default: Branch, branches: Branches) -> Outcome:
        """Push the edits of this node that the default branch lacks to a branch of its own."""
        if not (await self._own_backlog(default.contents.holds)).saves:
            return Outcome(default.name, is_behind=True)
        name = f"{_OWN_BRANCHES}{self.pusher.node[:8]}"
        own = Branch(self.remote, name, default.head, default.contents)
        if name in branches.heads:
            own, _ = await self._read(name, branches.heads[name])
        backlog = await self._own_backlog([*default.contents.holds, *own.contents.holds])
        return (await self._advance(own, backlog))._replace(is_behind=True)

    async def _backlog(self, holds: Iterable[str]) -> Backlog:
        def read(vault: Vault) -> Backlog:
            if vault.erasures() and self.pusher.node not in vault.erased_on():
                raise LoremeshError("It waits until this node has carried out an erasure.")
            return vault.backlog(holds)

        return await self.call(read)

    async def _own_backlog(self, holds: Iterable[str]) -> Backlog:
        backlog = await self._backlog(holds)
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

    async def _is_up_to(self, contents: Contents) -> bool:
        """Whether this node has every edit and erasure that a branch has."""
        lacks_edits = await self.call(lambda vault: vault.lacks(contents.holds))
        return not lacks_edits and set(contents.erasures) <= set(await self._erasures())

    async def _predates_an_erasure(self, branch: Branch) -> bool:
        return not set(await self._erasures()) <= set(branch.contents.erasures)

    async def _erasures(self) -> tuple[str, ...]:
        return tuple(sorted(await self.call(Vault.erasures)))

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


def _require_present_files(left_out: Iterable[LeftOut]) -> None:
    for version, why in left_out:
        if why != "refused":
            raise LoremeshError(f"It would lose {version.path}, which this node cannot push now.")


def _last_by_a_node(head: Commit, recent: dict[str, Commit]) -> Commit | None:
    commit: Commit | None = head
    while commit and not commit.is_by_a_node:
        commit = recent.get(commit.parents[0]) if commit.parents else None
    return commit
