"""Shows a desktop notification through the system's own command."""

import asyncio
import shutil
import subprocess
import sys

_TITLE, _PATIENCE_SECONDS = "Loremesh", 10
# The text is an argument, and never part of the script.
_APPLESCRIPT = (
    "on run argv",
    f'display notification (item 1 of argv) with title "{_TITLE}"',
    "end run",
)


def has_notifications() -> bool:
    return bool(shutil.which(_command("")[0]))


async def notify(text: str) -> str | None:
    """Returns what went wrong, if anything did."""
    return await asyncio.to_thread(_run, _command(text))


def _command(text: str) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), text]
    return ["notify-send", f"--app-name={_TITLE}", "--", _TITLE, text]


def _run(command: list[str]) -> str | None:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    complaint = done.stderr.decode(errors="replace").strip()
    return f"{command[0]} failed. {complaint}" if done.returncode else None
