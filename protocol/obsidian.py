"""The files of Obsidian's settings that history may hold. They are its only dot-paths.

The list is part of the record's version: every node checks a commit against it, whatever its own
settings. It leaves out window layout, community plugins and their data, and the accounts of
Obsidian's own Sync and Publish.
"""

import re

SETTINGS_FOLDER = ".obsidian"
SETTINGS_FOLDERS = (SETTINGS_FOLDER, f"{SETTINGS_FOLDER}/snippets")
_OF_THE_APP = ("app", "appearance", "hotkeys", "types", "core-plugins", "core-plugins-migration")
_OF_CORE_PLUGINS = (
    "backlink",
    "bookmarks",
    "canvas",
    "command-palette",
    "daily-notes",
    "file-recovery",
    "graph",
    "note-composer",
    "page-preview",
    "switcher",
    "templates",
    "zk-prefixer",
)
_FILES = {f"{SETTINGS_FOLDER}/{name}.json" for name in (*_OF_THE_APP, *_OF_CORE_PLUGINS)}
_SNIPPET = re.compile(r"\.obsidian/snippets/[^/.][^/]*\.css")


def is_setting(path: str) -> bool:
    return path in _FILES or bool(_SNIPPET.fullmatch(path))
