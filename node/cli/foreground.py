"""Runs a node in the foreground: its log, its signals and its clean stop."""

import asyncio
import gc
import logging
import os
import resource
import signal
from collections.abc import Iterator
from logging.handlers import RotatingFileHandler
from pathlib import Path

from aiohttp.http import HttpProcessingError

from node.api.server import serve_api
from node.cli.output import defuse
from node.config import Config
from node.daemon.node import Node
from node.home import Home
from protocol import limits
from protocol.errors import LoremeshError

log = logging.getLogger("node")
_OPEN_FILES = 4096  # macOS refuses over 10,240


class _OneLine(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return defuse(super().formatMessage(record)).replace("\n", "\\n")


def run(home: Home, config: Config, code: str | None, at: str | None) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(home.log, "a", 2 * limits.MIB, 2, "utf-8")
    ]
    if not _is_standard_error(home.service_log):  # nothing rotates that file
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(
            _OneLine("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")
        )
    logging.basicConfig(level=logging.INFO, handlers=handlers)
    logging.raiseExceptions = False  # a full disk must not flood the terminal
    # These report every stranger's malformed packet, with a traceback.
    logging.getLogger("zeroconf").setLevel(logging.ERROR)
    logging.getLogger("aiohttp.server").addFilter(_is_our_fault)
    _allow_more_open_files()
    gc.freeze()  # the collector would walk all that was imported, again and again, in a big sync
    gc.set_threshold(20_000)
    try:
        asyncio.run(_until_signalled(home, config, code, at))
    except BaseExceptionGroup as group:
        errors = list(_leaves(group))
        if all(isinstance(error, LoremeshError | OSError) for error in errors):
            raise errors[0] from None
        raise


def _is_standard_error(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(2))
    except OSError:
        return False


def _allow_more_open_files() -> None:
    """macOS allows 256 at first, which strangers' connections alone could use up."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


async def _until_signalled(home: Home, config: Config, code: str | None, at: str | None) -> None:
    stop = asyncio.Event()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup has it ignored
        signals.append(signal.SIGHUP)
    for number in signals:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    node = Node(home, config)
    async with serve_api(node), asyncio.TaskGroup() as tasks:
        running = tasks.create_task(node.run(code, at))
        await stop.wait()
        running.cancel()
    log.info("Stopped")


def _is_our_fault(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | OSError))


def _leaves(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error
