"""Shows how a long sync is going, on a terminal only."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from node.client import call
from node.home import Home
from protocol.errors import LoremeshError
from protocol.limits import MIB


def describe_progress(status: dict[str, Any]) -> str:
    transfers = [peer["receiving"] for peer in status["peers"] if peer["receiving"]]
    parts = [f"receiving {done // MIB} of about {total // MIB} MiB" for done, total in transfers]
    if pending := status["vault"]["pending"] + status["vault"]["awaited"]:
        parts.append(f"{pending} files to go")
    return ", ".join(parts)


@contextmanager
def showing_progress(home: Home) -> Iterator[None]:
    done = threading.Event()

    def show() -> None:
        with suppress(LoremeshError):
            while sys.stderr.isatty() and not done.wait(0.5):
                line = describe_progress(call(home, "status")) or "waiting for peers"
                print(f"\r\x1b[KSyncing: {line}", end="", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
