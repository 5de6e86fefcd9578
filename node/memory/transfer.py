"""Takes a workspace's files for an export, and puts an export's files into a workspace."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from node.home import Home
from node.memory.adopt import launchers
from node.memory.connect.own_memory import CLAUDE_CODE, memory_folders, place_of
from node.memory.search.shelves import INSTALLED, MARKDOWN, Shelves, storable
from node.memory.workspace import adoption, layout
from node.memory.workspace.inventory import FOLDERS, is_private, private_files
from node.memory.workspace.reading import inside, read_plain
from node.memory.workspace.refusal import RefusedError
from node.memory.write.losses import Losses
from node.memory.write.rewrite import rewrite
from node.memory.write.sealed import Member
from node.memory.write.writer import Writer
from protocol.errors import LoremeshError
from protocol.limits import MIB
from protocol.workspace_limits import EXPORT_BYTES, EXPORT_FILES

ACTOR = "import"
_NOT_KEPT = INSTALLED | {".git", ".venv", ".tmp"}  # folders that can be made again

LeftOut = dict[str, str]  # the reason, by the file's name


@dataclass
class Plan:
    """What an import will do."""

    added: list[Member] = field(default_factory=list)
    replaced: list[Member] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    left_out: LeftOut = field(default_factory=dict)


def lies_in(path: Path, vault: Path) -> bool:
    """Whether the path leads into the vault, in any spelling, even if neither exists yet."""
    real = Path(os.path.realpath(path))
    return real.is_relative_to(vault.resolve()) or Shelves(real.parent, vault).is_shared(str(real))


def collect(writer: Writer, vault: Path, destination: Path) -> tuple[list[Member], LeftOut]:
    """The workspace's files, and a connected agent's own memory.

    If not all fit, memory comes first, then Markdown, then small ones.
    """
    workspace = writer.workspace
    if layout.is_gone(workspace):
        raise LoremeshError(f"The workspace {workspace} is missing or empty. Nothing was exported.")
    left_out: LeftOut = {}
    sizes = dict(_files(workspace, vault, left_out))
    if destination.is_relative_to(workspace.resolve()):  # the export that this one replaces
        sizes.pop(str(destination.relative_to(workspace.resolve())), None)
    places = {name: workspace / name for name in sizes}
    for start, folder in memory_folders(writer.home).items():
        if folder.is_dir() and not lies_in(folder, vault):
            unread: LeftOut = {}
            for name, size in _files(folder, vault, unread):
                sizes[start + name], places[start + name] = size, folder / name
            left_out |= {start + name: reason for name, reason in unread.items()}
    unmoved = {f"memory/{name}" for name in adoption.unmoved(writer.home, workspace)}

    def urgency(name: str) -> tuple[bool, bool, int]:
        return not is_private(name), not name.lower().endswith(MARKDOWN), sizes[name]

    members: list[Member] = []
    room = EXPORT_BYTES
    for name in sorted(sizes, key=urgency):
        if sizes[name] > room or len(members) == EXPORT_FILES:
            left_out[name] = f"an export holds {EXPORT_FILES:,} files, {EXPORT_BYTES // MIB} MiB"
            continue
        try:
            path = os.path.realpath(places[name])
            status, data = os.stat(path), read_plain(path) or b""
        except (OSError, RefusedError) as error:
            left_out[name] = _reason(error)
            continue
        members.append(Member(name, data, status.st_mode & 0o777, status.st_mtime, name in unmoved))
        room -= len(data)
    return sorted(members), {storable(name): reason for name, reason in left_out.items()}


def _files(workspace: Path, vault: Path, left_out: LeftOut) -> Iterator[tuple[str, int]]:
    """Each file's name and size. A symlink is followed to a memory file, as backups do."""
    names = {name for name, _ in private_files(workspace)}
    folders = [""]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(workspace / folder) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        names.add(folder + entry.name)
                    elif entry.name not in _NOT_KEPT and not lies_in(Path(entry.path), vault):
                        folders.append(f"{folder}{entry.name}/")
        except OSError as error:
            left_out[folder or "./"] = _reason(error)
    for name in filter(_is_plain, names):
        path = workspace / name
        try:
            status = path.stat() if is_private(name) else path.lstat()
        except OSError as error:
            left_out[name] = _reason(error)
            continue
        if stat.S_ISREG(status.st_mode):
            yield name, status.st_size
        elif not (path.is_symlink() and _loses_nothing(name, workspace, vault)):
            left_out[name] = "it is a symlink" if path.is_symlink() else "it is not a regular file"


def _loses_nothing(link: str, workspace: Path, vault: Path) -> bool:
    """Whether what a symlink leads to is in the export anyway, or in the vault."""
    real = Path(os.path.realpath(workspace / link))
    return link in FOLDERS or real.is_relative_to(workspace.resolve()) or lies_in(real, vault)


def plan_import(members: Sequence[Member], writer: Writer, vault: Path) -> Plan:
    """Compare the files with the workspace. A name that no export has refuses them all."""
    if not (workspace := writer.workspace).is_dir():
        raise LoremeshError(f"The workspace {workspace} is missing. Mount it, or make the folder.")
    names = {member.name for member in members}
    for member in members:
        if not _is_plain(member.name):
            raise LoremeshError(f"It holds the name {member.name!r}, which no export does.")
    plan = Plan()
    for member in members:
        try:
            own = _own_place(writer.home, member.name)
            old = read_plain(own or os.path.realpath(workspace / member.name))
            if old == member.data:
                plan.unchanged += 1
            elif lies_in(own or inside(workspace, member.name), vault):
                plan.left_out[storable(member.name)] = "here that is in the shared vault"
            else:
                (plan.added if old is None else plan.replaced).append(member)
        except (OSError, RefusedError) as error:
            plan.left_out[storable(member.name)] = _reason(error)
    # A new workspace asks its agent to choose a name, and the imported agent has one.
    is_set_up = layout.SOUL in names and layout.BOOTSTRAP not in names
    if is_set_up and (workspace / layout.BOOTSTRAP).is_file():
        plan.removed.append(layout.BOOTSTRAP)
    return plan


def carry_out(plan: Plan, writer: Writer) -> None:
    """Write each file as any change is: backed up first, atomic and audited."""
    home, workspace = writer.home, writer.workspace
    members = plan.replaced + plan.added
    if staying := {member.name.removeprefix("memory/") for member in members if member.stays}:
        adoption.set_unmoved(home, workspace, adoption.unmoved(home, workspace) | staying)
    for member in members:
        _write(member, writer)
    for name in plan.removed:
        writer.delete(name, actor=ACTOR)
    Losses(home, workspace).replaced_on_purpose({member.name for member in members})
    launchers.upgrade_hook(home, workspace)
    launchers.repoint(home, workspace)  # they name the other machine's Python and home


def _write(member: Member, writer: Writer) -> None:
    name, mode = member.name, member.mode & 0o777 | 0o600
    if own := _own_place(writer.home, name):
        with writer.audit.recording(ACTOR, "write", name):
            rewrite(own, lambda _: member.data, partial(writer.keep, name), mode=mode)
    else:
        writer.edit(name, lambda _: member.data, actor=ACTOR, mode=mode)
    # Rules and search go by a file's age.
    with suppress(FileNotFoundError, OverflowError):  # maintenance may have archived it already
        os.utime(own or writer.workspace / name, (member.modified, member.modified))


def _own_place(home: Home, name: str) -> Path | None:
    """Where a file of an agent's own memory goes. None for a file of the workspace."""
    return place_of(home, name) if name.startswith(CLAUDE_CODE) else None


def _is_plain(name: str) -> bool:
    """Whether the name stays inside a folder, and out of git's, whose hooks would run."""
    return "\0" not in name and {"", ".", "..", ".git"}.isdisjoint(name.lower().split("/"))


def _reason(error: OSError | RefusedError) -> str:
    return str(error.strerror).lower() if isinstance(error, OSError) else str(error).rstrip(".")
