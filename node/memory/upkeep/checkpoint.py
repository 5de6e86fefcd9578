"""The work of bin/auto-checkpoint, which an agent's hook runs after every tool call.

It has a few tens of milliseconds, so it imports little and leaves slow work to another process.
"""

import json
import os
import select
import sys
import time
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from node.home import Home
from node.memory.workspace.layout import LAST_MAINTENANCE, RECAP
from node.memory.workspace.locks import write_lock
from node.memory.workspace.presence import (
    Session,
    agent_pid,
    find_state,
    load_session,
    save_session,
    this_machine,
)
from node.memory.workspace.reading import inside
from node.memory.write.rewrite import rewrite
from protocol.formats.daily import daily_path
from protocol.formats.state import read_state, set_values
from protocol.formats.text import join_lines, split_lines
from protocol.limits import MIB
from protocol.workspace_limits import HOOK_BYTES

# A little under §3's 10 and 30 minutes, which are the longest that the gaps may be.
RECAP_SECONDS = 590
MAINTENANCE_SECONDS = 1790

AGENT_VARIABLE = "LOREMESH_AGENT"  # `connect` sets it in the hooks that it adds
OPENCLAW_VARIABLES = ("OPENCLAW_CLI", "OPENCLAW_MCP_TOKEN")  # set in the programs that it runs

Hook = dict[str, str]


def read_hook() -> Hook:
    """The text fields of the JSON on stdin. A caller may leave stdin open and send nothing."""
    data, patience = bytearray(), 0.02
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        while (
            not os.isatty(0) and len(data) < HOOK_BYTES and select.select([0], [], [], patience)[0]
        ):
            if not (chunk := os.read(0, MIB)):
                break
            data += chunk
            patience = 0.02 if chunk.rstrip().endswith(b"}") else 1
        return {key: value for key, value in json.loads(data).items() if isinstance(value, str)}
    return {}


def is_within(folder: str, workspace: Path) -> bool:
    return "\0" not in folder and Path(os.path.realpath(folder)).is_relative_to(workspace.resolve())


def is_run_by_openclaw() -> bool:
    """Whether OpenClaw started this. It runs other agents' programs for any chat, groups too."""
    return any(map(os.environ.get, OPENCLAW_VARIABLES))


def own_transcript(hook: Hook, workspace: Path) -> str:
    """The hook's transcript, if it is of a conversation between the owner and this agent.

    A connected agent's hooks say so wherever it works. Any other must work in the workspace.
    """
    agent = os.environ.get(AGENT_VARIABLE)
    if is_run_by_openclaw() and agent != "openclaw":
        return ""
    is_ours = agent or "cwd" not in hook or is_within(hook["cwd"], workspace)
    return hook.get("transcript_path", "") if is_ours else ""


def checkpoint(home: Home, workspace: Path, hook: Hook) -> None:
    """Record that the session is alive, and start the recap and maintenance if they are due."""
    now, event = time.time(), hook.get("hook_event_name", "")
    stamp = datetime.fromtimestamp(now).astimezone().isoformat(timespec="seconds")
    if not os.path.lexists(workspace / daily_path(date.fromtimestamp(now))):
        _start_daily(home, workspace)
    with write_lock(home):
        old = load_session(workspace)
        agent_id = hook.get("session_id", "")
        # On macOS it takes a process to find the agent, so that is done once a session.
        same = (
            sys.platform == "darwin" and event != "SessionStart" and agent_id == old.agent_id != ""
        )
        session = old._replace(
            pid=old.pid if same else agent_pid(),
            machine=this_machine(),
            agent_id=agent_id,
            flush=stamp,
            transcript=own_transcript(hook, workspace) or old.transcript,
        )
        session, commands = _due(workspace, session, now, ending=event == "SessionEnd")
        if name := find_state(workspace):
            _flush(home, workspace, name, event, stamp)
        save_session(workspace, session)
    for command in commands:
        _start(home, workspace, command)


def _start_daily(home: Home, workspace: Path) -> None:
    from node.memory.upkeep.repair import Repairer
    from node.memory.write.writer import Writer
    from protocol.repairs import Repair

    Repairer(Writer(home, workspace), "checkpoint").run([Repair.CREATE_DAILY])


def _flush(home: Home, workspace: Path, name: str, event: str, stamp: str) -> None:
    """Set the status and times in the companion state.

    It is neither backed up nor audited, as it would swamp both.
    """
    seen = set()

    def flushed(data: bytes | None) -> bytes | None:
        seen.add(data)
        lines = split_lines(data or b"")
        if (state := read_state(lines)).foreign:
            return data
        values = {"status": "idle" if event == "SessionEnd" else "active"}
        if event == "SessionStart" or (state.status != "active" and event != "SessionEnd"):
            values["started_at"] = stamp
        set_values(lines, values | {"last_flush": stamp})
        return join_lines(lines)

    def keep_if_raced(data: bytes) -> None:
        if data not in seen:
            from node.memory.write.backups import Backups

            Backups(home).save(name, data)

    rewrite(inside(workspace, name), flushed, keep_if_raced)


def _due(workspace: Path, session: Session, now: float, ending: bool) -> tuple[Session, list[str]]:
    """The commands to start now, and the session with their start noted."""

    def is_due(started: float, name: str, interval: int) -> bool:
        times = [started]
        with suppress(OSError):
            times.append((workspace / name).stat().st_mtime)
        return all(abs(now - moment) >= interval for moment in times)

    commands = []
    if ending or is_due(session.recap_started, RECAP, RECAP_SECONDS):
        session, commands = session._replace(recap_started=now), ["recap"]
    if is_due(session.maintenance_started, LAST_MAINTENANCE, MAINTENANCE_SECONDS):
        session, commands = session._replace(maintenance_started=now), [*commands, "maintain"]
    return session, commands


def _start(home: Home, workspace: Path, command: str) -> None:
    """Run a command apart from the hook, holding none of its pipes, so the agent does not wait."""
    words = ["-EP", "-m", "node", "--home", str(home.path), command, "--workspace", str(workspace)]
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    os.posix_spawn(
        sys.executable, [sys.executable, *words], os.environ, file_actions=quiet, setpgroup=0
    )


def run_hook(home: Home, workspace: Path) -> int:
    """Make a checkpoint and return 0 whatever happens, as another code would stop the agent."""
    try:
        home.check_format()
        checkpoint(home, workspace, read_hook())
    except Exception as error:
        print(f"auto-checkpoint: {error}", file=sys.stderr)
    return 0
