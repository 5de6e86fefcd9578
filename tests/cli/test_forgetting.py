"""`prune` and `erase`, as a user types them."""

import json
import os

from tests.support.nodes import NodeProcess, read, save, start_mesh


def test_prune_asks_first_and_a_member_gives_a_version_back(tmp_path, stack):
    desk, _ = start_mesh(stack, [NodeProcess(tmp_path, name) for name in ("desk", "pi")])
    for data in (old := b"\0" + os.urandom(3_000_000), b"\0small now"):
        save(desk.vault / "clip.bin", data)
        desk.sync()
    first, before = desk.call("log")["commits"][-1]["commit"], desk.status()["vault"]
    assert "Nothing to prune" in desk.run("prune", "--older-than", "1h").stdout
    refused = desk.run("prune", "--older-than", "now", code=3).stderr
    assert "would prune 1 version and free about 2.9 MiB" in refused and "--yes" in refused

    done = json.loads(desk.run("prune", "--older-than", "now", "--yes", "--json").stdout)
    assert (done["paths"], done["bytes"] > 2_900_000) == ({"clip.bin": 1}, True)
    assert desk.status()["vault"]["history_bytes"] < before["history_bytes"] - 2_800_000
    desk.run("restore", "clip.bin", "--at", first)
    assert read(desk.vault / "clip.bin") == old
