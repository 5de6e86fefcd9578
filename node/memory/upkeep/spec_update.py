"""Passing MEMORY_SPEC.md between members (§6)."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from node.home import Home
from node.memory.workspace.layout import SPEC
from node.memory.workspace.locks import write_lock
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.writer import Writer
from protocol.formats.spec import declared_version
from protocol.formats.text import split_lines
from protocol.limits import SPEC_BYTES
from protocol.versions import SPEC_VERSION, SpecVersion, spell
from vault.system.durable import write_file

log = logging.getLogger(__name__)


def spec_text(home: Home, workspace: Path) -> bytes | None:
    """The spec to offer to members. A symlink gives None, as it could lead to any file."""
    with suppress(OSError, RefusedError):
        text = read_plain(workspace / SPEC, SPEC_BYTES)
        if text and (version := _version(text)):
            # So that it does not come back from a member after the owner rolls it back here.
            _remember(home, version)
            return text
    return None


def take_spec(home: Home, workspace: Path, text: bytes, by: str) -> bool:
    """Take a newer minor version of the same major, unless this node has had it before."""
    offered = _version(text) if len(text) <= SPEC_BYTES else None
    if not offered or spell(offered) in _had(home):
        return False

    def if_newer(old: bytes | None) -> bytes | None:
        ours = _version(old or b"") or SPEC_VERSION
        return text if offered[0] == ours[0] and offered[1] > ours[1] else old

    try:
        if not Writer(home, workspace).edit(SPEC, if_newer, actor=by):
            return False
        _remember(home, offered)
    except (OSError, RefusedError) as error:
        log.warning("Could not take %s %s from %s: %s", SPEC, spell(offered), by, error)
        return False
    log.info("Took %s %s from %s. The earlier one is in the backups.", SPEC, spell(offered), by)
    return True


def _version(text: bytes) -> SpecVersion | None:
    return None if b"\0" in text else declared_version(split_lines(text))


def _had(home: Home) -> list[str]:
    path = home.memory / "spec-versions"
    return path.read_text().split() if os.path.exists(path) else []


def _remember(home: Home, version: SpecVersion) -> None:
    with write_lock(home):
        if spell(version) not in (had := _had(home)):
            write_file(
                home.memory / "spec-versions", "\n".join([*had, spell(version), ""]).encode()
            )
