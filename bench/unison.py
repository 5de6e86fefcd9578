"""Runs Unison: a socket server at the peer, and a client for each change.

Debian's package has no file watcher. So the client is started as soon as a change is made, and
told the file or folder that it is in, which is all that a watcher could tell it.
"""

import os
import time
from collections.abc import Collection
from pathlib import Path

from bench.cluster import Rival

_PORT = 22001


class Unison(Rival):
    def pair(self) -> None:
        for folder in self.folders:
            folder.mkdir(parents=True)

    def start_all(self) -> None:
        """The client gives up if the server is not listening yet."""
        self.start(1)
        sockets = Path(f"/proc/{self._processes[1].pid}/net/tcp")
        for _ in range(5000):
            if f":{_PORT:04X} 00000000:0000 0A" in sockets.read_text():
                return self.start(0)
            time.sleep(0.001)
        raise TimeoutError("Unison's server did not start.")

    def start(self, number: int) -> None:
        if number:
            self._launch(
                number, "unison", "-socket", str(_PORT), "-listen", self.hosts[number].address
            )
        else:
            self.tell([""])

    def tell(self, paths: Collection[str]) -> None:
        peer = f"socket://{self.hosts[1].address}:{_PORT}/{self.folders[1]}"
        top = os.path.commonpath(list(paths))
        while not (self.folders[1] / os.path.dirname(top)).is_dir():  # a new folder is a change too
            top = os.path.dirname(top)
        only = ["-path", top] if top else []
        quietly = ["-batch", "-silent", "-log=false", "-confirmbigdel=false"]
        self._launch(0, "unison", str(self.folders[0]), peer, *quietly, *only)

    def finish(self) -> None:
        if client := self._processes.pop(0, None):
            client.wait(60)
