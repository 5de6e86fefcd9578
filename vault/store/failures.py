"""Tells git that found a fault in the store from git that could not do its work."""

from protocol.errors import LoremeshError

_NOT_RUN, _FATAL = (126, 127), 128  # exit statuses; a shell gives a signal as 128 plus its number
# In git's words or the C library's. Git may go on to call the object that it was reading corrupt.
_OF_THE_MACHINE = (
    "out of memory",
    "cannot allocate memory",
    "mmap failed",
    "too many open files",
    "resource temporarily unavailable",
    "permission denied",
    "operation not permitted",
    "no space left",
    "out of diskspace",
    "died of signal",
)


class StoreError(LoremeshError):
    """Git failed, or an object that history names cannot be read."""


class GitUnableError(StoreError):
    """Git was killed, or lacked something of the machine's. That says nothing of the store."""


def failure_of(status: int, complaint: bytes) -> StoreError:
    """The error for a git process that ended with this status and wrote this."""
    said = complaint.decode(errors="replace").strip()
    if status < 0 or status > _FATAL:
        return GitUnableError(f"git was killed by signal {abs(status) % _FATAL}")
    if status in _NOT_RUN or any(sign in said.lower() for sign in _OF_THE_MACHINE):
        return GitUnableError(f"git could not run: {said[:500]}")
    return StoreError(f"git failed: {said[:500]}")
