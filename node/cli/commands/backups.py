"""List or restore earlier versions of private memory, or export and import all of it.

A restore is itself backed up. For notes in the vault, see `loremesh restore`.

  loremesh backups                          the files that have backups
  loremesh backups MEMORY.md                its versions
  loremesh backups MEMORY.md --restore      the newest that differs from the file
  loremesh backups MEMORY.md --restore VERSION
  loremesh backups --export FILE            the whole workspace, encrypted
  loremesh backups --import FILE            bring that back, on any node

The passphrase is asked for, or is LOREMESH_PASSPHRASE.
"""

import argparse
import os
import time

from node.cli.output import ago, say, say_json, say_table
from node.config import load_config
from node.home import Home
from node.memory.write.backups import Backup, Backups
from node.memory.write.writer import Writer
from node.spelling import nearest
from protocol.errors import LoremeshError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="relative to the workspace")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--restore", metavar="VERSION", nargs="?", const="", help="bring one back")
    action.add_argument("--export", metavar="FILE", help="write the workspace to an encrypted file")
    action.add_argument("--import", metavar="FILE", dest="import_file", help="bring an export back")
    parser.add_argument("--yes", action="store_true", help="let an import replace files unasked")


def run(home: Home, args: argparse.Namespace) -> int:
    config = load_config(home)
    writer = Writer(home, config.workspace_in(home))
    if args.export is not None or args.import_file is not None:
        from node.cli import transfer

        if args.file is not None:
            raise LoremeshError("An export is the whole workspace. Name only the export's file.")
        act = transfer.bring_back if args.export is None else transfer.export
        return act(writer, config.vault_in(home), args)
    files = writer.backups.files()
    if args.file is None and args.restore is None:
        return _list_files(writer.backups, files, args)
    if args.file and args.file not in files:
        typed = os.path.normpath(args.file).removeprefix(f"{writer.workspace}/").casefold()
        args.file = next((name for name in files if name.casefold() == typed), args.file)
    if args.file not in files:
        problem = f"{args.file} has no backups." if args.file else "Name the file first."
        raise LoremeshError(f"{problem}{nearest(args.file or '', files)} See: loremesh backups")
    versions = writer.backups.versions(args.file)
    if args.restore is not None:
        return _restore(writer, versions, args)
    if args.json:
        say_json({"backups": versions})
    else:
        rows = [(b.version, _age(b), b.size) for b in versions]
        say_table(("VERSION", "SAVED", "BYTES"), rows)
        say(f"They are plain files in {writer.backups.folder / args.file}", "dim")
    return 0


def _list_files(backups: Backups, files: list[str], args: argparse.Namespace) -> int:
    kept = {name: versions for name in files if (versions := backups.versions(name))}
    if args.json:
        say_json({"files": [{"file": name, "versions": len(v)} for name, v in kept.items()]})
    else:
        rows = [(name, len(versions), _age(versions[-1])) for name, versions in kept.items()]
        say_table(("FILE", "VERSIONS", "NEWEST"), rows)
    return 0


def _restore(writer: Writer, versions: list[Backup], args: argparse.Namespace) -> int:
    if args.file.startswith("@"):
        folder = writer.backups.folder / args.file
        raise LoremeshError(f"That file is outside the workspace. Copy a version from {folder}")
    named = [backup for backup in versions if backup.version.startswith(args.restore)]
    if not named:
        raise LoremeshError(f"There is no such version. See: loremesh backups {args.file}")
    restored = next((b.version for b in reversed(named) if writer.restore(b)), None)
    if args.json:
        say_json({"file": args.file, "restored": restored})
    else:
        say(
            f"Restored {args.file} to {restored}." if restored else f"{args.file} is like that now."
        )
    return 0


def _age(backup: Backup) -> str:
    return ago(time.time() - backup.time.timestamp())
