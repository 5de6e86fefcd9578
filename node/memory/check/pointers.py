"""Facts on references that archiving has broken."""

import os
import re

from node.memory.check.survey import Survey
from node.memory.workspace.inventory import private_files
from node.memory.workspace.layout import ARCHIVE, TASKS, names_in
from node.memory.workspace.reading import read_or_empty
from protocol.formats.pointers import daily_pointers
from protocol.formats.text import split_lines

_MAY_POINT = re.compile(rb"-\d\d-\d\d(?:-notes|\.md)|[/\\]\d{4}-\d\d-\d\d")


def survey_pointers(survey: Survey) -> None:
    archived = set(names_in(survey.workspace / ARCHIVE))
    if not (moved := archived.difference(names_in(survey.workspace / "memory"))):
        return
    reported = [spot.cause for spot in survey.spots.get("tasks.missing_artifacts", ())]
    for name, entry in sorted(private_files(survey.workspace, archive=False), key=lambda f: f[0]):
        if name.startswith(".tmp/") or not name.lower().endswith(".md"):
            continue
        data = read_or_empty(os.path.realpath(entry) if entry.is_symlink() else entry.path)
        lines = split_lines(data) if _MAY_POINT.search(data) else []
        for start, target in daily_pointers(lines, in_memory=os.path.dirname(name) == "memory"):
            if target in moved and not (name == TASKS and any(target in c for c in reported)):
                cause = f"points at memory/{target}, which is now {ARCHIVE}/{target}"
                survey.count("files.archived_pointers", name, start, cause)
