"""The entry point of bin/auto-checkpoint: `python -m node.hook HOME WORKSPACE`.

Never move or rename this module. Its name is written into every workspace's launcher, which always
exits 0, so a move would stop every agent's checkpoints without a word.
"""

import sys
from pathlib import Path

from node.home import Home
from node.memory.upkeep.checkpoint import run_hook

if __name__ == "__main__":
    run_hook(Home(sys.argv[1]), Path(sys.argv[2]))
