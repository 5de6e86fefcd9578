"""Suggests, once, that Obsidian's settings could sync too."""

import asyncio
import logging
import os
from contextlib import suppress

from node.config import Config
from node.daemon.desktop import notify
from node.home import Home
from protocol.obsidian import SETTINGS_FOLDER

log = logging.getLogger("node")
_LOOK_SECONDS = 60
_SUGGESTION = (
    "This vault is open in Obsidian, whose settings stay on each machine. To share its hotkeys, "
    "appearance and core plugins' settings, run on each: loremesh init --obsidian-settings"
)


def take_suggestion(home: Home, config: Config) -> str | None:
    """The suggestion, if it is due. It is not due again."""
    if not config.obsidian_settings and os.path.isdir(config.vault_in(home) / SETTINGS_FOLDER):
        with suppress(OSError):
            home.suggested_settings.touch(exist_ok=False)
            return _SUGGESTION
    return None


async def suggest_when_found(home: Home, config: Config) -> None:
    """Suggest it, also if the vault is first opened in Obsidian while the node runs.

    Nobody reads a service's log, so it goes to the desktop too.
    """
    while not config.obsidian_settings and not home.suggested_settings.exists():
        if suggestion := await asyncio.to_thread(take_suggestion, home, config):
            log.info("%s", suggestion)
            if config.notifications:
                await notify(suggestion)
            return
        await asyncio.sleep(_LOOK_SECONDS)
