"""Run three real nodes on this machine, in a temporary folder.

They use loopback only. In a terminal the demo stays up, so that you can edit the three vaults.

  loremesh demo
  loremesh demo --once
"""

import signal
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from node.cli.main import main
from node.cli.output import say, say_json, warn
from node.client import NotRunningError, call
from node.home import Home
from protocol.errors import LoremeshError

_NAMES = ("desk", "laptop", "pi")
_PATIENCE_SECONDS = 60


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--once", action="store_true", help="show the result and exit")


def run(home: Home, args: Namespace) -> int:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="loremesh-demo-")))
        homes = [Home(root / name) for name in _NAMES]
        desk, *others = homes
        warn("Starting desk, laptop and pi; they find each other by mDNS on loopback.", None)
        for each in homes:
            _start(each, stack)
        for each in homes:
            _wait(f"{each.path.name} to start", lambda: _states(each) is not None)  # noqa: B023
        for other in others:
            call(other, "join", code=call(desk, "invite")["code"])
        _wait("the nodes to link", lambda: all(_states(h) == ["connected"] * 2 for h in homes))
        milliseconds = _sync_a_note(homes)
        if args.json:
            check = call(desk, "check", member="pi")
            say_json({"status": call(desk, "status"), "check": check, "sync_ms": milliseconds})
            return 0
        say(f"Saved hello.md on desk; it was on laptop and pi {milliseconds} ms later.")
        for words in (["check", "pi"], ["status"]):
            say(f"\n$ loremesh {' '.join(words)}", "bold")
            main(["--home", str(desk.path), *words])
        say(f"\nDashboard: {call(desk, 'dashboard')['url']}")
        if sys.stdin.isatty() and sys.stdout.isatty() and not args.once:
            say("Edit any of these folders and watch the others. Ctrl-C stops and deletes them.")
            for each in homes:
                say(f"  {each.path / 'vault'}")
            signal.pause()
    return 0


def _stop(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a closing terminal sends its signal more than once
    raise KeyboardInterrupt


def _start(home: Home, stack: ExitStack) -> None:
    options = ["--name", home.path.name, "--listen", "127.0.0.1", "--port", "0"]
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "node", "--home", str(home.path), "up", *options]
    process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    stack.enter_context(process)
    stack.callback(process.terminate)


def _sync_a_note(homes: list[Home]) -> int:
    call(homes[0], "sync")
    first, *copies = (home.path / "vault" / "hello.md" for home in homes)
    started = time.perf_counter()
    first.write_text("# Hello\n\nWritten on desk.\n")
    _wait("the note to arrive", lambda: all(copy.exists() for copy in copies), 0.001)
    return round(1000 * (time.perf_counter() - started))


def _states(home: Home) -> list[str] | None:
    try:
        return [peer["state"] for peer in call(home, "status")["peers"]]
    except NotRunningError:
        return None


def _wait(what: str, condition: Callable[[], bool], interval: float = 0.05) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise LoremeshError(f"The demo gave up waiting for {what}. Try: loremesh up")
        time.sleep(interval)
