"""Checks of this machine. They need no running node, and change nothing."""

import shlex
import shutil
import socket
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from node.config import Config
from node.doctor.result import Result
from node.home import Home
from node.mesh.transport.addresses import AddressBook
from node.mesh.transport.listener import open_port
from node.mesh.trust.members import load_roster
from node.mesh.trust.tls import load_identity
from protocol.errors import LoremeshError
from protocol.limits import MIB
from vault.store.git import Store

LOW_DISK_BYTES = 500 * MIB


def check_git() -> Result:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Store(Path(scratch)).create()
        except LoremeshError as error:
            return Result("git", "problem", str(error))
    return Result("git", "ok", f"{shutil.which('git')} works.")


def check_key(home: Home) -> Result:
    try:
        load_identity(home)
        load_roster(home)
    except LoremeshError as error:
        return Result("key", "problem", str(error))
    except OSError as error:
        text = f"{error.filename} cannot be read: {error.strerror}."
        return Result("key", "problem", text, "Restore it from a backup, or run: loremesh up")
    secrets = filter(Path.exists, (home.path, home.key, home.endpoint))
    if loose := [str(path) for path in secrets if stat.S_IMODE(path.stat().st_mode) & 0o077]:
        text = f"Loose permissions open {', '.join(loose)} to other users."
        return Result("key", "problem", text, f"Run: chmod go= {shlex.join(loose)}")
    return Result("key", "ok", "The key and the API token are private.")


def check_disks(home: Home, config: Config) -> Iterator[Result]:
    folders = filter(Path.exists, (config.workspace_in(home), config.vault_in(home), home.path))
    one_per_disk = {folder.stat().st_dev: folder for folder in folders}
    for folder in one_per_disk.values():
        free = shutil.disk_usage(folder).free
        text = f"{free // MIB:,} MiB free on the disk of {folder}."
        if free < LOW_DISK_BYTES:
            yield Result("disk", "problem", f"Only {text}", "Free some space, or sync will pause.")
        else:
            yield Result("disk", "ok", text)


def check_ports(home: Home, config: Config) -> Iterator[Result]:
    """Check that a stopped node could open its ports."""
    last = AddressBook(home).stored.own_port
    try:
        with open_port(config.listen, config.port, last) as opened:
            port = opened.getsockname()[1]
    except LoremeshError as error:
        yield Result("port", "problem", str(error))
    else:
        if last and not config.port and port != last:
            text = f"Port {last}, where members last found this node, is taken. It will move."
            yield Result("port", "note", text, "Update any --peer or firewall rule that names it.")
        else:
            yield Result("port", "ok", f"Port {port} is free.")
    try:
        socket.create_server(("127.0.0.1", config.api_port)).close()
    except OSError as error:
        text = f"api_port {config.api_port} is taken or forbidden (error {error.errno})."
        yield Result("port", "problem", text, f"Choose another in {home.config}.")
