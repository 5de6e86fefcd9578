"""`backups --export` and `backups --import`: the passphrase, the questions and the report."""

import argparse
import getpass
import os
import sys
from pathlib import Path

from node.cli.output import conclude, plural, warn
from node.cli.settings import agrees
from node.memory.search.shelves import storable
from node.memory.transfer import LeftOut, carry_out, collect, lies_in, plan_import
from node.memory.workspace.reading import read_plain
from node.memory.write.sealed import MOST_SEALED_BYTES, is_sealed, seal, unseal
from node.memory.write.writer import Writer
from protocol.errors import LoremeshError
from vault.system.durable import write_file

VARIABLE = "LOREMESH_PASSPHRASE"
SHOWN = 20  # files that are named; the rest are counted


def export(writer: Writer, vault: Path, args: argparse.Namespace) -> int:
    path = _path(args.export)
    if lies_in(path, vault):
        raise LoremeshError(f"{path} is in the vault, and private memory must not sync.")
    if not path.parent.is_dir():
        raise LoremeshError(f"There is no folder {path.parent}. Nothing was exported.")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_sealed(path))):
        raise LoremeshError(f"{path} exists and is not an earlier export. Name a new file.")
    members, left_out = collect(writer, vault, path)
    secret = _passphrase(new=True)
    with writer.audit.recording("cli", "export"):
        write_file(path, seal(members, secret))
    result = {"file": str(path), "files": len(members), "left_out": left_out}
    text = f"Exported {plural(len(members), 'file')} to {path}. Keep it on another disk."
    conclude(args.json, result, text)
    return _warn_of(left_out)


def bring_back(writer: Writer, vault: Path, args: argparse.Namespace) -> int:
    path = _path(args.import_file)
    try:
        if not path.is_file():
            raise LoremeshError("There is no such file.")
        if not is_sealed(path):
            raise LoremeshError("It is not from `loremesh backups --export`, or it is damaged.")
        members = unseal(read_plain(path, MOST_SEALED_BYTES) or b"", _passphrase(new=False))
        plan = plan_import(members, writer, vault)
    except LoremeshError as error:
        raise LoremeshError(f"Cannot import {path}. {error} Nothing was changed.") from None
    added, replaced = ([storable(m.name) for m in group] for group in (plan.added, plan.replaced))
    if (going := replaced + plan.removed) and not args.yes:
        more = f" and {len(going) - SHOWN} more" if len(going) > SHOWN else ""
        notice = f"This replaces {', '.join(going[:SHOWN])}{more}. Each is backed up first."
        warn(notice, None)
        if args.json or not agrees("Import?"):
            raise LoremeshError("Nothing was changed. To go ahead, add --yes.")
    try:
        carry_out(plan, writer)
    except (OSError, LoremeshError):
        warn("The import stopped part way. Mend this and run it again:", None)
        raise
    result = {"added": added, "replaced": replaced, "removed": plan.removed}
    text = f"Added {plural(len(added), 'file')}, replaced {len(going)}, kept {plan.unchanged}."
    if going:
        text += " The earlier versions: loremesh backups"
    conclude(args.json, {**result, "unchanged": plan.unchanged, "left_out": plan.left_out}, text)
    return _warn_of(plan.left_out)


def _path(typed: str) -> Path:
    if not typed.strip():
        raise LoremeshError("The file's name is empty. Give a path.")
    return Path(os.path.realpath(os.path.expanduser(typed)))


def _passphrase(*, new: bool) -> str:
    if secret := os.environ.get(VARIABLE):
        return secret
    if not sys.stdin.isatty():
        raise LoremeshError(f"There is no terminal to ask for the passphrase. Set {VARIABLE}.")
    try:
        secret = getpass.getpass("Passphrase: ")
        if secret and new and getpass.getpass("Once more: ") != secret:
            raise LoremeshError("The two passphrases differ. Nothing was exported.")
    except EOFError:
        secret = ""
    if not secret:
        raise LoremeshError("The passphrase is empty.")
    return secret


def _warn_of(left_out: LeftOut) -> int:
    """Name what was left out, and return the exit code."""
    for name in sorted(left_out)[:SHOWN]:
        warn(f"Left out: {name} ({left_out[name]}).")
    if len(left_out) > SHOWN:
        warn(f"Left out: {len(left_out) - SHOWN} more, which --json lists.")
    return 1 if left_out else 0
