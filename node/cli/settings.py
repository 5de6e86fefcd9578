"""The options that `init` and `up` share."""

import shlex
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from node.cli.output import warn
from node.config import DEFAULT_PORT, Config, has_settings, written_settings
from node.home import Home, typed_folder
from node.memory.adopt.adopt import find_openclaw_workspace
from node.setup import config_with
from protocol.errors import LoremeshError


def add_settings(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("settings, saved in config.toml").add_argument
    add("--name", help="what other members call this node (default: the host name)")
    add("--workspace", metavar="DIR", type=_folder, help="the agent's private memory")
    add("--vault", metavar="DIR", type=_folder, help="the shared folder")
    add("--port", metavar="N", type=int, help=f"default: {DEFAULT_PORT}, or a free one")
    add("--listen", metavar="ADDRESS", help="use only this address, for mDNS too")
    add("--peer", metavar="HOST:PORT", action="append", dest="peers", help="a member to dial")
    add("--mdns", action=BooleanOptionalAction, help="find members by multicast (default)")
    add("--remote-repair", action=BooleanOptionalAction, help="let members repair (default)")
    add("--obsidian-settings", action=BooleanOptionalAction, help="sync Obsidian's settings too")
    add("--notifications", action=BooleanOptionalAction, help="notify on the desktop (default)")
    parser.add_argument("--seed", metavar="N", type=int, help="for a new workspace's personality")


def _folder(typed: str) -> str:
    return str(typed_folder(typed).absolute())


def chosen_config(home: Home, args: Namespace) -> Config:
    given = {key: getattr(args, key, None) for key in Config.__struct_fields__}
    is_new = not has_settings(home)
    if is_new and not args.workspace and (found := find_openclaw_workspace()):
        warn(f"There is an OpenClaw workspace in {found}.", None)
        if not args.json and agrees("Adopt it? Missing files are added, and none is moved."):
            given["workspace"] = str(found)
        else:
            command = f"loremesh init --workspace {shlex.quote(str(found))}"
            warn(f"It is left alone. To adopt it: {command}", None)
    config = config_with(home, {key: value for key, value in given.items() if value is not None})
    if not is_new:
        _tell_of_lost_settings(home, config, args)
    return config


def _tell_of_lost_settings(home: Home, config: Config, args: Namespace) -> None:
    if not (written := written_settings(home.config)):
        kept = "The last settings apply again."
        if not home.last_config.exists():
            kept = "The node keeps its name and folders. Its other settings are the defaults."
        warn(f"{home.config} is missing or empty. {kept}")
        return
    for key in ("workspace", "vault"):
        folder, default = getattr(config, key), getattr(Config(), key)
        if key not in written and not getattr(args, key) and folder != default:
            warn(f"{home.config} has lost its {key} setting, which stays {folder}.")


def require_consent(notice: str, *, as_json: bool) -> None:
    """Say what is about to be destroyed, and stop unless the user at the terminal agrees."""
    warn(notice, None)
    if as_json or not agrees("Go ahead?"):
        raise LoremeshError("Nothing was changed. To go ahead, add --yes.")


def agrees(question: str) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
