"""Makes a home ready to run: settings, identity, workspace and vault. Safe to repeat."""

import fcntl
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from node.config import Config, load_config, recalled_settings, save_config, written_settings
from node.home import FORMAT, Home
from node.memory.adopt.adopt import add_missing, adopt, find_openclaw_workspace
from node.memory.connect.refresh import refresh_connections
from node.memory.workspace.layout import is_gone
from node.mesh.trust import tls
from node.mesh.trust.members import load_roster, save_roster
from protocol.errors import LoremeshError, explain
from protocol.membership import Roster, check_name
from protocol.signing import Identity
from vault.binding import Places, bind, start_over
from vault.system.durable import write_file


class AlreadyRunningError(LoremeshError):
    pass


@contextmanager
def sole_use(home: Home) -> Iterator[None]:
    """Hold the home's lock, or refuse if a node is running there."""
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home.lock.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunningError(
                f"A node is already running in {home.path}. For a second one, give another --home."
            ) from None
        yield


def places_of(home: Home, config: Config) -> Places:
    return Places(config.vault_in(home), home.store, home.index)


def config_with(home: Home, given: Mapping[str, object]) -> Config:
    """Return the saved settings with those given on top. Writes nothing."""
    written = written_settings(home.config)
    settings = {**written, **recalled_settings(home, written, given), **given}
    if "name" not in settings and home.key.exists() and home.roster.exists():
        member = load_roster(home).known.get(tls.load_identity(home).id)
        settings |= {"name": member.name} if member else {}
    try:
        config = msgspec.convert(settings, Config)
    except msgspec.ValidationError as error:
        raise LoremeshError(f"Bad option: {error}") from None
    check_name(config.name)
    _check_places(home, config)
    return config


def workspace_has_gone(home: Home, config: Config) -> bool:
    """Whether the node's workspace is missing or empty, as when its disk is not mounted."""
    workspace = config.workspace_in(home)
    if not (home.key.exists() and is_gone(workspace)):
        return False
    with suppress(LoremeshError):  # no workspace is known, so this one is new
        return load_config(home).workspace_in(home) == workspace
    return False


def refill_workspace(home: Home, config: Config) -> list[str] | None:
    """Restore a lost workspace from the backups. None if it is outside the home, so may return."""
    workspace = config.workspace_in(home)
    if not _is_within(workspace, home.path):
        return None
    workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
    restored, _, failed = add_missing(home, workspace, config.name)
    for name, cause in failed.items():
        logging.getLogger("memory").warning("%s was not restored: %s", name, cause)
    return restored


def set_up(home: Home, config: Config, seed: int | None, *, adopting: bool = True) -> list[str]:
    """Make whatever the home lacks, within `sole_use`. Return what the workspace gained."""
    home.path.chmod(0o700)
    if not home.format.exists() or int(home.format.read_bytes()) < FORMAT:
        # Before the vault is upgraded, so that an older release never opens half of that.
        write_file(home.format, b"%d\n" % FORMAT)
    if not home.key.exists():
        start_anew(home, config.name)
    elif not home.roster.exists():
        start_anew(home, config.name, tls.load_identity(home))
    roster = load_roster(home)
    if tls.load_identity(home).id not in roster.known:  # a crash cut `leave` short
        start_anew(home, config.name)
    elif len(roster.members) > 1 and not home.store.exists():
        start_over(places_of(home, config), "heal")
    with _using("workspace", config.workspace_in(home), home.adopted):
        added = adopt(home, config, seed=seed) if adopting else []
    with _using("vault", config.vault_in(home), home.store / "folder.json"):
        bind(places_of(home, config))
    save_config(home, config)  # last, so that a folder that cannot be used is not remembered
    refresh_connections(home, config)
    return added


@contextmanager
def _using(what: str, folder: Path, record: Path) -> Iterator[None]:
    """Turn a failure to set up a folder into a message that names it."""
    try:
        yield
    except OSError as error:
        raise LoremeshError(f"Cannot set up the {what} {folder}. {explain(error)}") from None
    except msgspec.DecodeError:
        raise LoremeshError(f"{record} is damaged. Delete it, and it is made again.") from None


def start_anew(home: Home, name: str, identity: Identity | None = None) -> None:
    """Found a mesh of one, under a new key unless one is given."""
    identity = identity or Identity()
    tls.save_identity(home, identity)
    save_roster(home, Roster.found(identity, name, tls.certificate_of(identity)))


def _check_places(home: Home, config: Config) -> None:
    vault, workspace = config.vault_in(home), config.workspace_in(home)
    for what, folder in (("vault", vault), ("workspace", workspace)):
        if folder.exists() and not folder.is_dir():
            raise LoremeshError(f"The {what} {folder} is a file. Give a folder.")
        if _is_within(home.path, folder):
            raise LoremeshError(
                f"The {what} {folder} contains the node's home, with its key. Choose another."
            )
    # OpenClaw's is private too, whether or not this node has adopted it.
    workspaces = list(filter(None, [workspace, find_openclaw_workspace()]))
    for folder in workspaces:
        if _is_within(folder, vault):
            raise LoremeshError(
                f"The vault {vault} is or contains the workspace {folder}, so private memory "
                "would sync. Choose a vault beside the workspace, or in a subfolder of it."
            )
    private = [top / name for top in workspaces for name in ("memory", ".learnings", ".tmp")]
    for folder in (*private, home.memory, home.store):
        if _is_within(vault, folder) or _is_within(folder, vault):
            raise LoremeshError(f"The vault {vault} overlaps {folder}, which is private.")


def _is_within(inner: Path, outer: Path) -> bool:
    """Whether `inner` is or lies in `outer`, through symlinks and the disk's letter case."""
    inner, outer = inner.resolve(), outer.resolve()
    existing = (path for path in (inner, *inner.parents) if path.exists())
    return inner.is_relative_to(outer) or (outer.exists() and any(map(outer.samefile, existing)))
