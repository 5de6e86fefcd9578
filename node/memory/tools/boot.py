"""What a session's start writes: a summary in the daily file, and the table in TOOLS.md."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from node.memory.tools.call import Call
from node.memory.tools.markdown import add_block
from node.memory.tools.sources import text_of
from node.memory.workspace.layout import BOOTSTRAP, TOOLS
from node.memory.workspace.refusal import RefusedError
from node.memory.workspace.tool_table import BLOCK_END, BLOCK_START, tools_block
from protocol.formats.daily import daily_header, daily_path
from protocol.formats.tasks import Task
from protocol.formats.text import splice

BOOT_MINUTES = 5  # a start hook and the agent's own first call are one start


def log_start(call: Call, tasks: Sequence[Task]) -> None:
    """Record that a session began. A failure is only a warning, as the session goes on."""
    try:
        _log_boot(call, tasks)
        _refresh_tools(call)
    except (OSError, RefusedError) as error:
        call.warn(f"The start was not logged: {error}")


def _log_boot(call: Call, tasks: Sequence[Task]) -> None:
    counts = ", ".join(f"{n} {status}" for status, n in Counter(t.status for t in tasks).items())
    sentences = [f"A session started on {call.config.name}."]
    if tasks:
        sentences += [f"Tasks to resume: {counts}.", f"First in line is {tasks[0].id}."]
    else:
        sentences.append("There is no task to resume.")
        if (call.agent.workspace / BOOTSTRAP).exists():
            sentences.append("First-time setup is still open.")
    moments = (call.now - timedelta(minutes=age) for age in range(BOOT_MINUTES))
    headings = [f"## {moment:%H:%M} — Boot" for moment in moments]

    def change(lines: list[str]) -> None:
        if not any(line.rstrip() in headings for line in lines):
            block = [headings[0], "- " + " ".join(sentences)]
            add_block(lines, block, title=daily_header(call.today))

    call.write(daily_path(call.today), change, free=True)


def _refresh_tools(call: Call) -> None:
    """Bring the table that we put in TOOLS.md up to this release's tools."""

    def change(lines: list[str]) -> None:
        bare = [line.strip() for line in lines]
        if BLOCK_START in bare and BLOCK_END in bare[(first := bare.index(BLOCK_START)) :]:
            splice(lines, first, bare.index(BLOCK_END, first) + 1, tools_block().split("\n"))

    text = text_of(call, TOOLS)
    if BLOCK_START in text and tools_block() not in text:
        call.write(TOOLS, change, free=True)
