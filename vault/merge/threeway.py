"""The three-way merge of any value that has a history: a line, frontmatter, JSON or a file."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from vault.merge.versions import Version

_STEPS_TO_A_WRITER = 200
_LEFT, _RIGHT, _SHARED, _OLDER = 1, 2, 3, 7


class Ordered(Protocol):
    @property
    def order(self) -> Any: ...


Node = TypeVar("Node", bound=Ordered)
Key = TypeVar("Key", bound=Hashable)
Keys = tuple[Any, ...]  # the way to a part of a value, through nested dicts
LastWrite = Callable[[Keys], Any]
Combine = Callable[[Any, Any, Any, LastWrite], Any]  # base, earlier, later


class Contest(NamedTuple, Generic[Node]):
    keys: Keys
    loser: Node
    lost: Any
    winner: Node
    won: Any


def ancestry(
    left: Iterable[Node], right: Node, parents: Callable[[Node], Iterable[Node]]
) -> tuple[tuple[Node, ...], list[Node]]:
    """The newest common ancestors, oldest first, and what only the left has seen."""
    waiting = dict.fromkeys(left, _LEFT)
    waiting[right] = waiting.get(right, 0) | _RIGHT
    common, only_left = [], []
    while any(mark != _OLDER for mark in waiting.values()):
        node = max(waiting, key=lambda node: node.order)
        if (mark := waiting.pop(node)) == _SHARED:
            common.append(node)
            mark = _OLDER
        elif mark == _LEFT:
            only_left.append(node)
        for parent in parents(node):
            waiting[parent] = waiting.get(parent, 0) | mark
    return tuple(reversed(common)), only_left


def newest(nodes: Sequence[Node], parents: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Those that no other descends from, oldest first."""
    kept: list[Node] = []
    for node in sorted(nodes, key=lambda node: node.order, reverse=True):
        if not kept or node not in ancestry(kept, node, parents)[0]:
            kept.append(node)
    return kept[::-1]


@dataclass
class ThreeWay(Generic[Node]):
    parents: Callable[[Node], Sequence[Node]]
    version: Callable[[Node], Version]
    value: Callable[[Node], Any]
    combine: Combine
    bases: dict[tuple[Node, ...], Any]  # merged earlier; the caller keeps them between merges
    origin: Any = None  # the base of nodes that have no common ancestor

    def merge(self, nodes: Sequence[Node]) -> tuple[Any, list[Contest[Node]]]:
        """Several common ancestors are merged first, to make the base."""
        waiting = [tuple(nodes)]
        while True:  # a loop, as saves that keep crossing nest deeper than Python recurses
            group = waiting[-1]
            agree = all(self.value(node) == self.value(group[0]) for node in group[1:])
            sides = [] if agree else range(1, len(group))
            bases = [ancestry(group[:side], group[side], self.parents)[0] for side in sides]
            if unknown := [base for base in bases if base[1:] and base not in self.bases]:
                waiting.append(unknown[0])
            elif len(waiting) == 1:
                return self._fold(group, bases)
            else:
                self.bases[waiting.pop()] = self._fold(group, bases)[0]

    def _fold(
        self, group: Sequence[Node], bases: list[tuple[Node, ...]]
    ) -> tuple[Any, list[Contest[Node]]]:
        def last_write(keys: Keys) -> Any:
            ours, theirs = _part(merged, keys), _part(self.value(group[side]), keys)
            holders = [node for node in group[:side] if _part(self.value(node), keys) == ours]
            writes = [self._write(holders or group[:side], keys, ours)]
            writes.append(self._write([group[side]], keys, theirs))
            loser, winner = sorted(writes, key=lambda write: self._time(write[0]))
            contests.append(Contest(keys, *loser, *winner))
            return winner[1]

        contests: list[Contest[Node]] = []
        merged = self.value(group[0])
        for side, common in enumerate(bases, 1):
            base = (
                self.value(common[0]) if len(common) == 1 else self.bases.get(common, self.origin)
            )
            merged = self.combine(base, merged, self.value(group[side]), last_write)
        return merged, contests

    def _write(self, holders: Sequence[Node], keys: Keys, part: Any) -> tuple[Node, Any]:
        """A save that only carried a value along did not write it."""
        node = max(holders, key=self._time)
        for _ in range(_STEPS_TO_A_WRITER):
            earlier = [p for p in self.parents(node) if _part(self.value(p), keys) == part]
            if not earlier:
                break
            node = max(earlier, key=self._time)
        return node, part

    def _time(self, node: Node) -> tuple[int, Any]:
        return self.version(node).saved, node.order


def _part(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def changed(base: Any, left: Any, right: Any, both: Callable[[], Any]) -> Any:
    """The side that changed, or what `both` makes of two different changes."""
    if left in (base, right):
        return right
    return left if right == base else both()


def merge_keys(
    base: Mapping[Key, Any],
    left: Mapping[Key, Any],
    right: Mapping[Key, Any],
    merge: Callable[[Key, Any, Any, Any], Any],
) -> dict[Key, Any]:
    """Key by key, where None is no value. A new key follows the one that it followed."""

    def is_reordered(side: Mapping[Key, Any]) -> bool:
        return [key for key in side if key in base] != [key for key in base if key in side]

    leading, other = (left, right) if is_reordered(left) else (right, left)
    following: dict[Key | None, list[Key]] = {}
    previous = None
    for key in other:
        if key in leading:
            previous = key
        else:
            following.setdefault(previous, []).append(key)
    keys = following.get(None, []) + [k for key in leading for k in (key, *following.get(key, ()))]
    merged = {key: merge(key, base.get(key), left.get(key), right.get(key)) for key in keys}
    return {key: value for key, value in merged.items() if value is not None}
