"""The Compose file's nodes, through the real entrypoint, with namespaces for containers."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.support.needs import need
from tests.support.nodes import LOREMESH, NodeProcess, all_connected, read, save, wait_for

DOCKER = Path(__file__).parents[2] / "docker"


def setting(service, name):
    pattern = rf"^  {service}:$.*?^    {name}: (\[.*?\])$"
    return json.loads(re.search(pattern, (DOCKER / "compose.yaml").read_text(), re.M | re.S)[1])


class Container(NodeProcess):
    """Its own network, processes, host name and /etc/hosts."""

    def command(self, *words):
        folder = self.home.path.parent
        variables = [
            f"PATH={Path(LOREMESH).parent}:{os.environ['PATH']}",
            f"LOREMESH_HOME={self.home.path}",
            f"LOREMESH_PAIRING={folder}/pairing",
            *setting(self.name, "environment"),
        ]
        setup = f'hostname {self.name} && mount --bind {folder}/hosts /etc/hosts && exec "$@"'
        apart = ["unshare", "--mount", "--uts", "--pid", "--kill-child", "sh", "-c", setup, "sh"]
        entry = [DOCKER / "entrypoint.sh", *setting(self.name, "command")]
        return [*self.host.prefix, *apart, "env", *variables, *entry]

    def stop(self):
        if self.process and self.process.poll() is None:
            pid = self.process.pid
            os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGTERM)
        super().stop(how=0)


def up(nodes, folder):
    save(folder / "hosts", "".join(f"{node.host.address} {node.name}\n" for node in nodes))
    for node in reversed(nodes):
        node.launch()
    all_connected(*[node.ready() for node in nodes])


def test_the_nodes_pair_once_and_stay_paired(tmp_path, lan, stack):
    need("hostname", "mount", "mounts", "process namespaces")
    nodes = desk, laptop, pi = [
        Container(tmp_path, name, host=lan.host()) for name in ("desk", "laptop", "pi")
    ]
    (tmp_path / "pairing").mkdir()
    for node in nodes:
        stack.callback(node.stop)
    up(nodes, tmp_path)
    wait_for(lambda: all((node.home.path / "paired").exists() for node in (laptop, pi)))
    ids = [node.status()["node"]["id"] for node in nodes]

    for number, node in enumerate(nodes, 11):
        node.stop()
        node.host.move_to(number)
    (pi.home.path / "paired").unlink()  # as if it had been killed right after joining
    up(nodes, tmp_path)
    save(pi.vault / "a.md", "hello\n")
    wait_for(lambda: read(desk.vault / "a.md") == read(laptop.vault / "a.md") == b"hello\n")
    wait_for((pi.home.path / "paired").exists)
    assert [node.status()["node"]["id"] for node in nodes] == ids
    assert not os.listdir(tmp_path / "pairing")


def test_the_compose_file_is_valid():
    need("docker-compose")
    command = ["docker-compose", "-f", DOCKER / "compose.yaml", "config", "--services"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert sorted(done.stdout.split()) == ["desk", "laptop", "pi"]
