"""The merge is part of the wire version: a change that fails here needs a new WIRE_VERSION.

Write the vectors of a new version with: python -m tests.vault.merge.test_merge_golden
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from protocol.versions import WIRE_VERSION
from tests.vault.merge.cases import CASES
from tests.vault.merge.simulation import Writers, run

VECTORS = Path(__file__).parent / "golden" / f"merge-{WIRE_VERSION}.jsonl"


def outcome(versions):
    data, clashes = run([(parents, text.encode("latin-1"), *by) for parents, text, *by in versions])
    return {"content": data.decode("latin-1"), "clashes": [[k, list(v)] for k, v in clashes]}


def check():
    vectors = [json.loads(line) for line in VECTORS.read_text().splitlines()]
    assert len(vectors) > 70
    for vector in vectors:
        assert outcome(vector["versions"]) == vector["merged"], vector["name"]


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_every_process_gives_the_golden_results(hash_seed):
    subprocess.run(
        [sys.executable, "-c", "from tests.vault.merge.test_merge_golden import check; check()"],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        check=True,
    )


def write():
    histories = {name: history for name, (history, _, _) in CASES.items()}
    for seed in range(24):

        def keep_last(history, name=f"random {seed}"):
            histories[name] = history
            return run(history)

        actions = ["append", "block", "rewrite", "rewrite", "delete", "move"]
        Writers(seed, actions, merger=keep_last).play(60)
    with VECTORS.open("w") as file:
        for name, history in histories.items():
            versions = [(parents, data.decode("latin-1"), *by) for parents, data, *by in history]
            vector = {"name": name, "versions": versions, "merged": outcome(versions)}
            print(json.dumps(vector), file=file)


if __name__ == "__main__":
    write()
