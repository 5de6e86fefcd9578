"""Open the dashboard in a browser, or say how to reach it from another machine.

The address holds the API's token, so treat it as a password.

  loremesh dashboard
  loremesh dashboard --no-open
  loremesh dashboard --json      url, api and token, for scripts
"""

import getpass
import html
import os
import shlex
import socket
import subprocess
import sys
from argparse import ArgumentParser, Namespace

from node.cli.output import say, say_json
from node.client import call, find_endpoint
from node.home import Home
from vault.system.durable import write_file


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def run(home: Home, args: Namespace) -> int:
    result = call(home, "dashboard")
    if args.json:
        say_json(result)
        return 0
    say(f"Dashboard: {result['url']}")
    has_screen = sys.platform == "darwin" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))
    )
    if not has_screen or os.environ.get("SSH_CONNECTION"):
        _explain_tunnel(home)
    elif not args.no_open:
        _open(home, result["url"])
        say("Opening it in your browser. If it does not appear, paste that address there.")
    return 0


def _open(home: Home, url: str) -> None:
    """Open a private file that leads on to the URL, as other users can read a command line."""
    page = home.path / "dashboard.html"
    lead = f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">'
    write_file(page, lead.encode())
    # In a process of its own, as a browser may hold on to the terminal until it is closed.
    command, quiet = [sys.executable, "-I", "-m", "webbrowser", page.as_uri()], subprocess.DEVNULL
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


def _explain_tunnel(home: Home) -> None:
    port = find_endpoint(home).port
    match os.environ.get("SSH_CONNECTION", "").split():
        case [_client, _client_port, host, ssh_port]:
            pass
        case _:
            host, ssh_port = socket.gethostname(), "22"
    ssh = ["ssh"] if ssh_port == "22" else ["ssh", "-p", ssh_port]
    words = [*ssh, "-N", "-L", f"{port}:127.0.0.1:{port}", f"{getpass.getuser()}@{host}"]
    say("\nIt answers on this machine only. On a machine with a browser, run this, then open")
    say(f"the address above:\n\n  {shlex.join(words)}")
