"""Adds a table to TOML text and removes it, so that comments and layout survive.

Each function raises ValueError if the text is not TOML, or if a change would alter other settings.
"""

import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import tomlkit


def values_along(text: str, keys: Sequence[str]) -> list[Any]:
    """The whole of the settings and the values along `keys`, as far as they exist."""
    values = [tomllib.loads(text)]
    for key in keys:
        if not (isinstance(values[-1], dict) and key in values[-1]):
            break
        values.append(values[-1][key])
    return values


def with_fields(text: str, keys: Sequence[str], fields: Mapping[str, object]) -> str:
    """Set these fields of a table, which is made if it is missing."""
    wanted = tomllib.loads(text)
    _table(wanted, keys).update(fields)
    # At the end, a new table parts no comment from its subject. TOML forbids that if the table is
    # there already, or if its parent is written in braces.
    with suppress(ValueError):
        return _checked(text, f"{text}\n[{'.'.join(keys)}]\n{tomlkit.dumps(fields)}", wanted)
    document = tomlkit.parse(text)
    _table(document, keys).update(fields)
    return _checked(text, tomlkit.dumps(document), wanted)


def without(text: str, keys: Sequence[str]) -> str:
    document = tomlkit.parse(text)
    del _table(document, keys[:-1])[keys[-1]]
    rest = tomlkit.dumps(document).rstrip("\r\n")
    wanted = tomllib.loads(text)
    del _table(wanted, keys[:-1])[keys[-1]]
    if not wanted[keys[0]] and keys[0] not in tomllib.loads(rest):
        del wanted[keys[0]]  # it was there only as the parent of ours
    return _checked(text, f"{rest}\n" if rest else "", wanted)


def _table(settings: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        settings = settings.setdefault(key, {})
    return settings


def _checked(original: str, text: str, wanted: object) -> str:
    """The text with the line ends of the original, provided that it means what is wanted."""
    if tomllib.loads(text) != wanted:
        raise ValueError("its layout cannot be kept")
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in original else text
