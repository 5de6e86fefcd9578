"""A vault on exFAT, which refuses some names and has no atomic exchange, links or modes."""

import subprocess
import sys

import pytest

from tests.support.vaults import meet

APPENDER = """
import sys, time
for number in range(1500):
    with open(sys.argv[1], "a") as log:
        log.write(f"mine {number}\\n")
    time.sleep(0.001)
"""


@pytest.mark.parametrize("path", ["Why?.md", "a: b/n.md"])
def test_a_name_that_the_disk_refuses_is_held_until_it_is_renamed(mac, pi, path):
    meet(pi.save(path, "text\n").save("fine.md", "fine\n"), mac)
    assert (mac.files, mac.vault.unwritten()) == ({"fine.md": "fine\n"}, [path])
    assert "does not allow its name" in mac.vault.holds()[path].reason
    meet(pi.rename(path, "Why.md"), mac)
    assert (mac.files, mac.held) == (pi.files, {})


def test_appends_that_race_with_a_peers_edits_all_arrive(mac, pi):
    meet(pi.save("log.md", "# Log\n"), mac)
    wanted = {f"mine {number}" for number in range(1500)}
    with subprocess.Popen([sys.executable, "-c", APPENDER, mac.folder / "log.md"]) as appender:
        while appender.poll() is None:
            wanted.add(line := f"theirs {len(wanted)}")
            mac.receive(pi.append("log.md", f"{line}\n"))
            mac.vault.hint(["log.md"])
            mac.now += 0.05
            mac.step()
    for _ in range(3):
        meet(mac.wait(5), pi)
    assert wanted - set(pi.files["log.md"].splitlines()) == set()
    assert (mac.files, mac.held) == (pi.files, {})
