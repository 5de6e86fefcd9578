"""How often tools may write, counted across processes."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil

from node.config import Config
from node.home import Home
from node.memory.workspace.locks import locked
from node.memory.workspace.reading import read_plain
from node.memory.workspace.refusal import RefusedError


@contextmanager
def counted(home: Home, config: Config) -> Iterator[None]:
    """Refuse the block if it would be one write too many. It counts only if it succeeds."""
    path = home.memory / "write-times"
    with locked(home.memory / "write-times.lock"):
        now = time.time_ns() // 1_000_000
        stored = map(int, filter(bytes.isdigit, (read_plain(path) or b"").split()))
        times = sorted(moment for moment in stored if 0 <= now - moment < 3_600_000)
        _check(times, now, config)
        yield
        path.write_text(" ".join(map(str, [*times, now])))


def _check(times: Sequence[int], now: int, config: Config) -> None:
    limits = ((config.writes_per_minute, 60, "minute"), (config.writes_per_hour, 3600, "hour"))
    waits = [
        (ceil((times[-most] - now) / 1000 + seconds), most, unit)
        for most, seconds, unit in limits
        if len(times) >= most
    ]
    wait, most, unit = max(waits, default=(0, 0, ""))
    if wait > 0:
        raise RefusedError(
            "rate",
            f"Tools may write {most} times per {unit}. Retry in {wait} seconds. "
            f"(The owner can raise writes_per_{unit} in config.toml.)",
        )
