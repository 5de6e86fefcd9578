"""Has systemd or launchd keep a node running for this user."""

import hashlib
import os
import plistlib
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from node.home import Home
from protocol.errors import LoremeshError

_UNIT = """\
[Unit]
Description=Loremesh node
# At boot, the vault's disk or the node's address may take a while to come.
StartLimitIntervalSec=0

[Service]
ExecStart=:{command}
Environment={path}
Restart=on-failure
RestartSec=5
# The node stops its own git processes, in order.
KillMode=mixed

[Install]
WantedBy=default.target
"""


class Step(NamedTuple):
    command: list[str]
    may_fail: bool = False
    attempts: int = 1
    if_it_fails: str = ""  # what the user is told, if it may

    def run(self) -> str:
        """Run the command. Return a warning for the user, or an empty string."""
        for attempt in range(self.attempts):
            if attempt:
                time.sleep(1)
            try:
                done = subprocess.run(
                    self.command, stdin=subprocess.DEVNULL, capture_output=True, timeout=120
                )
            except (OSError, subprocess.TimeoutExpired) as error:
                complaint = str(error)
                break
            if not done.returncode:
                return ""
            complaint = done.stderr.decode(errors="replace").strip()
        failure = f"`{shlex.join(self.command)}` failed: {complaint}"
        if not self.may_fail:
            raise LoremeshError(failure)
        return f"{failure}\n{self.if_it_fails}" if self.if_it_fails else ""


class Service(NamedTuple):
    file: Path
    text: str
    start: list[Step]  # once the file is written
    stop: list[Step]  # before it is removed
    forget: list[Step]  # after


def service_for(home: Home, platform: str) -> Service:
    """Describe this home's service. It names only the home: settings stay in config.toml."""
    command = [sys.executable, "-P", "-m", "node", "--home", str(home.path), "up"]
    # A service's own PATH may lack the user's git, or its credential helper.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    if not all(word.isprintable() for word in (*command, path)):
        raise LoremeshError("A service cannot name a path that holds a control character.")
    name, folder = "loremesh", home.path.resolve()
    if folder != Path("~/.loremesh").expanduser().resolve():
        name += f"-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
    if platform == "darwin":
        return _launch_agent(name, command, path, home.service_log)
    return _user_unit(name, command, path)


def _user_unit(name: str, command: list[str], path: str) -> Service:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
    unit, systemctl = f"{name}.service", ["systemctl", "--user"]
    text = _UNIT.format(command=" ".join(map(_quoted, command)), path=_quoted(f"PATH={path}"))
    linger = ["loginctl", "--no-ask-password", "enable-linger"]
    at_logout = "The node will stop when you log out, until: sudo loginctl enable-linger $USER"
    start = [
        Step([*systemctl, "daemon-reload"]),
        Step([*systemctl, "enable", unit]),
        Step([*systemctl, "restart", unit]),
        Step(linger, may_fail=True, if_it_fails=at_logout),
    ]
    still_up = "If the node is still running, stop it yourself."
    stop = Step([*systemctl, "disable", "--now", unit], may_fail=True, if_it_fails=still_up)
    forget = Step([*systemctl, "daemon-reload"], may_fail=True)
    return Service(settings / "systemd" / "user" / unit, text, start, [stop], [forget])


def _quoted(word: str) -> str:
    """Quote a word for systemd. The colon that opens ExecStart already turns `$` off."""
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _launch_agent(name: str, command: list[str], path: str, errors: Path) -> Service:
    label, domain = f"local.{name}", f"gui/{os.getuid()}"
    file = Path(f"~/Library/LaunchAgents/{label}.plist").expanduser()
    agent = {
        "Label": label,
        "ProgramArguments": command,
        "EnvironmentVariables": {"PATH": path},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "StandardErrorPath": str(errors),
        "MaterializeDatalessFiles": True,  # or it could not read a note that iCloud has evicted
    }
    stop = Step(["launchctl", "bootout", f"{domain}/{label}"], may_fail=True)
    # bootout can return before the old process has gone.
    start = Step(["launchctl", "bootstrap", domain, str(file)], attempts=5)
    return Service(file, plistlib.dumps(agent).decode(), [stop, start], [stop], [])
