"""Keep this node running, as a systemd user unit or a macOS LaunchAgent.

The service takes its settings from config.toml, so run `loremesh init` or `up` first.

  loremesh service install --dry-run
  loremesh service install
  loremesh service uninstall
"""

import shlex
import sys
import time
from argparse import ArgumentParser, Namespace

from node.cli.output import conclude, warn
from node.cli.service import Service, Step, service_for
from node.client import NotRunningError, find_endpoint
from node.config import load_config
from node.home import Home
from protocol.errors import LoremeshError
from vault.system.durable import write_file

START_SECONDS = 30.0


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=("install", "uninstall"))
    parser.add_argument("--dry-run", action="store_true", help="show the file and the commands")


def run(home: Home, args: Namespace) -> int:
    service, installs = service_for(home, sys.platform), args.action == "install"
    steps = service.start if installs else service.stop + service.forget
    commands = [shlex.join(step.command) for step in steps]
    result = {"file": str(service.file), "text": service.text, "commands": commands}
    if not args.dry_run:
        text = _install(home, service) if installs else _uninstall(service)
    elif installs:
        lines = [f"Would write {service.file}:", "", service.text, "Would run:"]
        text = "\n".join(lines) + "".join(f"\n  {command}" for command in commands)
    else:
        text = "\n  ".join([f"Would remove {service.file} and run:", *commands])
    return conclude(args.json, result, text)


def _install(home: Home, service: Service) -> str:
    load_config(home)
    before = _running_pid(home)
    if not before:
        home.service_log.unlink(missing_ok=True)
    service.file.parent.mkdir(parents=True, exist_ok=True)
    write_file(service.file, service.text.encode(), 0o644)
    try:
        _take(service.start)
    except LoremeshError as error:
        raise LoremeshError(
            f"{service.file} is written but not started, as {error}\n"
            "Run this again when logged in as the node's user, not through su or sudo."
        ) from None
    if before and _running_pid(home) == before:
        return f"Installed {service.file}. It takes over once you stop the running `loremesh up`."
    deadline = time.monotonic() + START_SECONDS
    while not _running_pid(home):
        if time.monotonic() > deadline:
            raise LoremeshError(
                f"{service.file} is installed, but the node has not started. "
                f"{_last_words(home)}See: loremesh doctor"
            )
        time.sleep(0.05)
    return f"Installed {service.file}. The node is running."


def _last_words(home: Home) -> str:
    """The last line of a start that failed under launchd."""
    said = home.service_log.read_text(errors="replace") if home.service_log.exists() else ""
    return "".join(f"It said: {line}\n" for line in said.splitlines()[-1:])


def _uninstall(service: Service) -> str:
    if not service.file.exists():
        return "No service is installed for this node."
    _take(service.stop)
    service.file.unlink(missing_ok=True)
    _take(service.forget)
    return f"Removed {service.file}. Notes, history and settings stay."


def _take(steps: list[Step]) -> None:
    for step in steps:
        if warning := step.run():
            warn(warning)


def _running_pid(home: Home) -> int | None:
    try:
        return find_endpoint(home).pid
    except NotRunningError:
        return None
