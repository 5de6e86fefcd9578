"""Print the line that joins another machine to this mesh.

The code works once, for ten minutes. Whoever has it can join, so pass it on privately.

  loremesh invite
"""

from argparse import Namespace

from node.cli.output import conclude
from node.client import call
from node.home import Home


def run(home: Home, args: Namespace) -> int:
    result = call(home, "invite")
    text = (
        f"On the other machine, within {result['seconds'] // 60} minutes:\n\n"
        f"  loremesh up --join {result['code']}\n\n"
        f"If its node is running already: loremesh join {result['code']}\n"
        f"If it is on another network, add: --at {' or '.join(result['addresses'])}"
    )
    return conclude(args.json, result, text)
