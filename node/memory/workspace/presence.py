"""Which process the agent is, so that a session which ends without a word can be noticed."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from node.memory.workspace.layout import SESSION, state_names
from node.memory.workspace.reading import read_or_empty
from node.memory.workspace.scratch import read_scratch, write_scratch
from protocol.formats.state import read_state
from protocol.formats.text import split_lines

GRACE_SECONDS = 60  # a hook may be run by a short-lived helper of an agent that lives on
_WRAPPERS = {"sh", "bash", "dash", "zsh", "fish", "env", "timeout", "auto-checkpoint"}


class Session(NamedTuple):
    """The agent's process, and what its hooks last did.

    It is no msgspec record, as importing that would take a third of the time that a hook has.
    """

    pid: int = 0
    machine: str = ""  # where that pid has its meaning
    agent_id: str = ""
    flush: str = ""  # the last_flush that this process wrote
    transcript: str = ""
    recap_started: float = 0.0
    maintenance_started: float = 0.0


def load_session(workspace: Path) -> Session:
    with suppress(ValueError, TypeError, RecursionError):
        session = Session(**json.loads(read_scratch(workspace, SESSION)))
        if list(map(type, session)) == list(map(type, Session())):
            return session
    return Session()


def save_session(workspace: Path, session: Session) -> None:
    write_scratch(workspace, SESSION, json.dumps(session._asdict()).encode())


def find_state(workspace: Path) -> str | None:
    """The name of the companion state that is in the spec's format, if one is."""
    for name in state_names(workspace):
        if not read_state(split_lines(read_or_empty(os.path.realpath(workspace / name)))).foreign:
            return name
    return None


def this_machine() -> str:
    """The host and pid namespace: a node in a container cannot see an agent outside it."""
    namespace = ""
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return f"{os.uname().nodename} {namespace}"


def agent_pid() -> int:
    """The nearest process above this one that is not a shell; 0 if that cannot be told."""
    pid = os.getppid()
    with suppress(OSError, ValueError):
        while pid > 1:
            command, parent = _process(pid)
            if command not in _WRAPPERS:
                return pid
            pid = parent
    return 0


def _process(pid: int) -> tuple[str, int]:
    if sys.platform == "linux":
        before, _, after = Path(f"/proc/{pid}/stat").read_text().rpartition(")")
        return before.partition("(")[2], int(after.split()[1])
    import subprocess

    command = ["/bin/ps", "-o", "ppid=,comm=", "-p", str(pid)]
    parent, name = subprocess.run(command, capture_output=True, text=True).stdout.split(None, 1)
    return os.path.basename(name.strip()).lstrip("-"), int(parent)


def has_ended(session: Session, last_flush: str, quiet_seconds: float) -> bool:
    """True only if the process that wrote this flush is known to be gone."""
    known = session.pid > 0 and (session.flush, session.machine) == (last_flush, this_machine())
    if known and quiet_seconds > GRACE_SECONDS:
        try:
            os.kill(session.pid, 0)
        except (OSError, OverflowError) as error:
            return isinstance(error, ProcessLookupError)
    return False
