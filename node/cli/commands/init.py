"""Create this node: its key, workspace and vault.

It adds what the workspace lacks and changes no byte of what is there. Safe to repeat.

  loremesh init --workspace ~/.openclaw/workspace --dry-run
  loremesh init --name desk --vault ~/Lore
"""

from argparse import ArgumentParser, Namespace

from node.cli.output import conclude
from node.cli.settings import add_settings, chosen_config
from node.config import load_config, save_config
from node.daemon.obsidian import take_suggestion
from node.home import Home
from node.memory.adopt.adopt import adopt, old_dailies_left
from node.mesh.trust.tls import load_identity
from node.setup import AlreadyRunningError, set_up, sole_use

UPKEEP = (
    "Once the node runs, it marks overdue predictions and stale tasks in their files, after a "
    "backup, and archives new daily files after 30 days."
)


def add_arguments(parser: ArgumentParser) -> None:
    add_settings(parser)
    parser.add_argument("--dry-run", action="store_true", help="show what would be added")


def run(home: Home, args: Namespace) -> int:
    config, next_step = chosen_config(home, args), "Next: loremesh up"
    if args.dry_run:
        added = adopt(home, config, seed=args.seed, dry_run=True)
    else:
        try:
            with sole_use(home):
                added = set_up(home, config, args.seed)
        except AlreadyRunningError:
            added = adopt(home, config, seed=args.seed)
            next_step = "The node is running."
            if config != load_config(home):
                next_step = "Next: restart the node, which still runs on its old settings."
            save_config(home, config)
    workspace, vault = str(config.workspace_in(home)), str(config.vault_in(home))
    node = load_identity(home).id if home.key.exists() else None
    left = old_dailies_left(home, config.workspace_in(home))
    result = {
        "name": config.name,
        "id": node,
        "workspace": workspace,
        "vault": vault,
        "added": added,
        "unarchived": left,
    }
    lines = [f"Node       {config.name}", f"Workspace  {workspace}", f"Vault      {vault}"]
    if added:
        lines += ["Would add to the workspace:" if args.dry_run else "Added to the workspace:"]
        lines += [f"  {path}" for path in added]
    if left:
        lines += [
            f"Daily files over 30 days old: {len(left)}. They stay where they are until you agree "
            "to move them to memory/archive/, with: loremesh check --fix"
        ]
    if args.dry_run:
        lines += [UPKEEP]
    elif not args.json and (suggestion := take_suggestion(home, config)):
        lines += [suggestion]
    lines += ["Nothing was written." if args.dry_run else next_step]
    return conclude(args.json, result, "\n".join(lines))
