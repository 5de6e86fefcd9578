import threading
import time
from collections import Counter

from tests.support.nodes import NodeProcess, all_connected, read, save, start_mesh, wait_for


def test_300_racing_appends_end_once_each_on_every_node(lan, tmp_path, stack):
    nodes = start_mesh(stack, [NodeProcess(tmp_path, name, host=lan.host()) for name in "abc"])
    save(nodes[0].vault / "log.md", "# Log\n")
    nodes[0].sync()

    def write(node):
        for number in range(100):
            if node is nodes[2] and number in (33, 66):
                (node.host.unplug if number == 33 else node.host.plug_in)()
            with open(node.vault / "log.md", "a") as note:
                note.write(f"{node.name} {number}\n")
            time.sleep(0.1)  # the pace of the writers, not a wait

    writers = [threading.Thread(target=write, args=[node]) for node in nodes]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    all_connected(*nodes)
    nodes[0].sync()
    expected = Counter(["# Log", *(f"{name} {number}" for name in "abc" for number in range(100))])
    wait_for(lambda: len({read(node.vault / "log.md") for node in nodes}) == 1)
    for node in nodes:
        assert Counter((node.vault / "log.md").read_text().splitlines()) == expected
        assert node.call("conflicts")["conflicts"] == []
