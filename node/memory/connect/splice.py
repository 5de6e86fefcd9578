"""Adds to and removes from JSON or JSON5 text in place, so that comments and layout survive."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from protocol.workspace_limits import SETTINGS_DEPTH

_TOKEN = re.compile(
    r"""[\s\ufeff]++|//[^\n]*+|/\*.*?\*/
    |(?P<token>"(?>(?:[^"\\\n]|\\\r\n|\\.)*)"|'(?>(?:[^'\\\n]|\\\r\n|\\.)*)'|[\w$+.-]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_SCALAR = re.compile(r"""["'].+|true|false|null|[-+]?(?:[\d.].*|Infinity|NaN)""", re.DOTALL)
_KEY = re.compile(r"""["'].+|[\w$]+""", re.DOTALL)
_ENDS = {"{": "}", "[": "]"}


@dataclass
class Node:
    start: int  # of the key, for a member
    opening: int
    end: int
    value: Any
    key: str | None = None
    comma: int | None = None
    children: list["Node"] = field(default_factory=list)

    def walk(self, keys: Sequence[str]) -> list["Node"]:
        """This node and those along `keys`, as far as they exist."""
        named = [child for child in self.children if keys and child.key == keys[0]]
        return [self, *named[-1].walk(keys[1:])] if named else [self]


def parse(text: str) -> Node:
    """Read the text into nodes, leaving numbers as text. Raises ValueError, naming the line."""
    tokens = (match for match in _TOKEN.finditer(text) if match["token"])
    try:
        root = _read(next(tokens), tokens, 0)
    except StopIteration:
        raise ValueError("it ends too early") from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    return root


def insert(text: str, parent: Node, key: str | None, value: object) -> str:
    """Put the value first in an object or array, where no comma or comment is in the way."""
    newline = "\r\n" if "\r\n" in text else "\n"
    line = text[text.rfind("\n", 0, parent.opening) + 1 : parent.opening]
    outer = newline + line[: len(line) - len(line.lstrip(" \t"))]
    item = json.dumps(value, indent=2, ensure_ascii=False)
    item = "\n" + (item if key is None else f"{json.dumps(key)}: {item}")
    at = parent.opening + 1
    after = "," if parent.children else ""
    if at == parent.end - 1:
        after = outer  # the end of `{}` gets a line of its own
    return text[:at] + item.replace("\n", outer + "  ") + after + text[at:]


def replace(text: str, node: Node, value: object) -> str:
    return text[: node.opening] + json.dumps(value, ensure_ascii=False) + text[node.end :]


def remove(text: str, parent: Node, child: Node) -> str:
    """Take a member or item out, with its comma and the blank space before it."""
    blank = len(text[: child.start].rstrip())
    # The line break after a comment ends that comment, so it has to stay.
    start = blank if text[blank - 1] in "{[," and _ends_code(parent, blank) else child.start
    if child.comma is not None:
        return text[:start] + text[child.end : child.comma] + text[child.comma + 1 :]
    if len(parent.children) > 1:
        comma = parent.children[-2].comma or 0
        return text[:comma] + text[comma + 1 : start] + text[child.end :]
    emptied = start == parent.opening + 1 and not text[child.end : parent.end - 1].strip()
    return text[:start] + text[parent.end - 1 if emptied else child.end :]


def _ends_code(parent: Node, position: int) -> bool:
    """Whether what ends here is the parent's bracket or one of its commas, and not a comment."""
    return position - 1 in (parent.opening, *(child.comma for child in parent.children))


def _read(first: re.Match[str], tokens: Iterator[re.Match[str]], depth: int) -> Node:
    node = Node(first.start(), first.start(), first.end(), None)
    if first[0] not in _ENDS:
        if not _SCALAR.fullmatch(first[0]):
            raise _unexpected(first)
        node.value = {"true": True, "false": False, "null": None}.get(first[0], _string(first[0]))
        return node
    if depth > SETTINGS_DEPTH:
        raise ValueError(f"it is nested more than {SETTINGS_DEPTH} deep")
    token = next(tokens)
    while token[0] != _ENDS[first[0]]:
        if first[0] == "[":
            child = _read(token, tokens, depth + 1)
        elif _KEY.fullmatch(token[0]) and next(tokens)[0] == ":":
            child = _read(next(tokens), tokens, depth + 1)
            child.start, child.key = token.start(), _string(token[0])
        else:
            raise _unexpected(token)
        node.children.append(child)
        token = next(tokens)
        if token[0] == ",":
            child.comma, token = token.start(), next(tokens)
        elif token[0] != _ENDS[first[0]]:
            raise _unexpected(token)
    node.end = token.end()
    values = [child.value for child in node.children]
    node.value = values if first[0] == "[" else {c.key: c.value for c in node.children}
    return node


def _string(token: str) -> str:
    if token[0] not in "\"'":
        return token
    try:
        return str(json.loads(f'"{token[1:-1]}"'))
    except ValueError:  # an escape that only JSON5 has, so not a value that we wrote
        return token[1:-1]


def _unexpected(token: re.Match[str]) -> ValueError:
    line = token.string.count("\n", 0, token.start()) + 1
    return ValueError(f"line {line} is not valid JSON or JSON5")
