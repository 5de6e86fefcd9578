"""Puts additions into the text of an agent's settings, and takes them out. It does no I/O.

Text that cannot be read raises ValueError, naming the line.
"""

from collections.abc import Sequence
from typing import Any

import msgspec

from node.memory.connect import splice, toml_settings
from protocol.errors import LoremeshError

EMPTY = "{}\n"
NO_FILE = -1


class Addition(msgspec.Struct, frozen=True):
    file: str
    keys: tuple[str, ...]  # none: the value is the whole text of a file of ours
    value: Any
    listed: bool = False  # the keys lead to an array, and the value is one of its items


class Added(msgspec.Struct, frozen=True):
    addition: Addition
    existing: int  # how many of the keys were there before, or NO_FILE


def parse(text: str | None) -> splice.Node:
    """Read JSON or JSON5. A missing or blank file has no settings."""
    return splice.parse(text if text and text.strip() else EMPTY)


def merge(
    file: str, text: str | None, wanted: Sequence[Addition], earlier: Sequence[Added]
) -> tuple[str | None, list[Added]]:
    """A file's text with just the wanted additions, and the record of those that are ours."""
    ours = [added for added in earlier if added.addition.file == file]
    for added in reversed([added for added in ours if added.addition not in wanted]):
        old = added.addition
        new = next((a for a in wanted if (a.file, a.keys) == (old.file, old.keys)), None)
        if new and (updated := _updated(text, new)):
            text, ours[ours.index(added)] = updated, Added(new, added.existing)
        else:
            text = _without(text, added)
            ours.remove(added)
    for addition in (addition for addition in wanted if addition.file == file):
        known = any(added.addition == addition for added in ours)
        changed, existing = with_addition(text, addition, known=known)
        if changed != text and not known:
            # Containers that an earlier addition made are ours to remove with the last of them.
            made = (a.existing for a in ours if _made_part_of(a, addition))
            ours.append(Added(addition, min([existing, *made])))
        text = changed
    return text, ours


def _updated(text: str | None, addition: Addition) -> str | None:
    """Set our fields in an entry that is there, and keep those that the owner added to it."""
    file, keys = addition.file, addition.keys
    if not (text and keys) or addition.listed or not isinstance(addition.value, dict):
        return None
    values = _values(file, text, keys)
    if len(values) <= len(keys) or not isinstance(values[-1], dict):
        return None
    if _is_toml(file):
        return toml_settings.with_fields(text, keys, addition.value)
    for key, value in addition.value.items():
        nodes = parse(text).walk([*keys, key])
        if len(nodes) == len(keys) + 1:
            text = splice.insert(text, nodes[-1], key, value)
        elif nodes[-1].value != value:
            text = splice.replace(text, nodes[-1], value)
    return text


def _is_toml(file: str) -> bool:
    return file.endswith(".toml")


def _values(file: str, text: str | None, keys: Sequence[str]) -> list[Any]:
    """The whole of the settings and the values along `keys`, as far as they exist."""
    if not _is_toml(file):
        return [node.value for node in parse(text).walk(keys)]
    return toml_settings.values_along(text or "", keys)


def _made_part_of(added: Added, addition: Addition) -> bool:
    """Whether an earlier addition made the first missing container on this one's way."""
    depth = added.existing + 1
    return added.addition.keys[:depth] == addition.keys[:depth]


def with_addition(text: str | None, addition: Addition, *, known: bool) -> tuple[str | None, int]:
    """The text with the addition, and how many of its keys were there.

    `known` means that this node made it earlier, so a value in its place is no one else's.
    """
    file, keys, value = addition.file, addition.keys, addition.value
    if not keys:
        if text not in (None, value) and not known:
            raise LoremeshError(f"{file} is not from this node. Remove it, then connect again.")
        return value, NO_FILE
    *above, last = _values(file, text, keys)
    existing = len(above)
    place = f"{'.'.join(keys[:existing]) or 'The top level'} in {file}"
    if existing == len(keys) and not addition.listed:
        if last != value and not known:
            raise LoremeshError(
                f"{place} is set already, by hand or by another node. Nothing was changed.\n"
                "Remove that entry, then connect again."
            )
        return text, existing
    if not isinstance(last, list if existing == len(keys) else dict):
        raise LoremeshError(f"{place} has an unexpected type. Nothing was changed.")
    if existing == len(keys) and value in last:
        return text, existing
    if _is_toml(file):
        changed = toml_settings.with_fields(text or "", keys, value)
    else:
        changed = _spliced(text if text and text.strip() else EMPTY, addition, existing)
    return changed, NO_FILE if text is None else existing


def _spliced(text: str, addition: Addition, existing: int) -> str:
    """Put the addition into JSON text, inside the containers that it still lacks."""
    keys, parent = addition.keys, parse(text).walk(addition.keys)[-1]
    if existing == len(keys):
        return splice.insert(text, parent, None, addition.value)
    value = [addition.value] if addition.listed else addition.value
    for key in reversed(keys[existing + 1 :]):
        value = {key: value}
    return splice.insert(text, parent, keys[existing], value)


def _without(text: str | None, added: Added) -> str | None:
    """The text without the addition and the containers made for it. None if the file goes too."""
    addition = added.addition
    if text is None or not addition.keys:
        return None
    if len(_values(addition.file, text, addition.keys)) <= len(addition.keys):
        return text
    if _is_toml(addition.file):
        text = toml_settings.without(text, addition.keys)
        return None if added.existing == NO_FILE and not text else text
    nodes = parse(text).walk(addition.keys)
    if addition.listed:
        items = [child for child in nodes[-1].children if child.value == addition.value]
        if not items:
            return text
        nodes.append(items[0])
    kept = max(added.existing, 0) + 1  # the top level, and the containers that were there before
    while len(nodes) - 1 > kept and len(nodes[-2].children) == 1:
        nodes.pop()  # its container would be left empty, so that goes instead
    text = splice.remove(text, nodes[-2], nodes[-1])
    return None if added.existing == NO_FILE and text == EMPTY else text
