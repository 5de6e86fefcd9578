"""Real `loremesh` processes, on loopback or in network namespaces."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from node.client import NotRunningError, call
from node.home import Home

LOREMESH = os.environ.get("LOREMESH_UNDER_TEST") or str(Path(sys.executable).with_name("loremesh"))


def wait_for(condition, what="", seconds=40, interval=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(interval)
    return value


def tree(folder):
    """Every file but the dot-paths, with its bytes."""
    found = {}
    for top, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for path in (Path(top, name) for name in files if not name.startswith(".")):
            if (data := read(path)) is not None:
                found[str(path.relative_to(folder))] = data
    return found


def read(path):
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def traces_of(text, home):
    """The files below a folder that hold a text, and the stores with a git object that does."""
    found = [path for path in home.rglob("*") if text in (read(path) or b"")]
    for store in home.rglob("store.git"):
        command = ["git", f"--git-dir={store}", "cat-file", "--batch-all-objects", "--batch"]
        if text in subprocess.run(command, capture_output=True, check=True).stdout:
            found.append(store)
    return [str(path.relative_to(home)) for path in found]


class NodeProcess:
    """With no `host` it keeps to loopback, without mDNS unless `options` ask for it."""

    program = LOREMESH

    def __init__(self, folder, name, *options, host=None):
        self.name, self.host, self.process = name, host, None
        self.home = Home(Path(folder) / name)
        self.vault, self.workspace = self.home.path / "vault", self.home.path / "workspace"
        self.output = Path(folder) / f"{name}.out"
        local = [] if host else ["--listen", "127.0.0.1", "--port", "0", "--no-mdns"]
        self.options = ["--name", name, *local, *map(str, options)]

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop()

    def command(self, *words):
        inside = self.host.prefix if self.host else []
        return [*inside, self.program, "--home", str(self.home.path), *map(str, words)]

    def launch(self, *options):
        with self.output.open("a") as output:
            command = self.command("up", *self.options, *options)
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=output)
        return self

    def ready(self):
        def answers():
            assert self.process.poll() is None, self.output.read_text()
            try:
                return self.status()
            except NotRunningError:
                return None

        wait_for(answers, f"{self.name} to start")
        return self

    def start(self, *options):
        return self.launch(*options).ready()

    def stop(self, how=signal.SIGTERM):
        """Also fails the test if the node did not stop cleanly, or ever logged a traceback."""
        if not (process := self.process):
            return
        self.process = None
        process.send_signal(how)
        try:
            code = process.wait(20)
        finally:
            process.kill()
        log = self.output.read_text()
        assert "Traceback" not in log, log
        assert how == signal.SIGKILL or code == 0, log

    def run(self, *words, code=0):
        done = subprocess.run(self.command(*words), capture_output=True, text=True, timeout=100)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *words, code=0):
        return json.loads(self.run(*words, "--json", code=code).stdout)

    def call(self, operation, **arguments):
        """The local API, without the cost of starting the CLI."""
        if self.host:
            return self.host.inside(lambda: call(self.home, operation, **arguments))
        return call(self.home, operation, **arguments)

    def status(self):
        return self.call("status")

    def states(self):
        return {peer["name"]: peer["state"] for peer in self.status()["peers"]}

    def sync(self):
        return self.call("sync", timeout=60)

    @property
    def address(self):
        return f"{self.host.address if self.host else '127.0.0.1'}:{self.status()['node']['port']}"

    def join(self, inviter, by_mdns=False):
        code = inviter.call("invite")["code"]
        return self.call("join", code=code, at=None if by_mdns else inviter.address)

    def git(self, *words):
        command = ["git", f"--git-dir={self.home.store}", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def all_connected(*nodes):
    def linked():
        states = [(node, node.states()) for node in nodes]
        return all(
            seen.get(b.name) == "connected" for a, seen in states for b in nodes if b is not a
        )

    wait_for(linked, "every node to be connected to every other", interval=0.05)


def start_mesh(stack, nodes, by_mdns=False):
    """Start the nodes together and join each to the first. `stack` is an ExitStack."""
    for node in nodes:
        stack.callback(node.launch().stop)
    for node in nodes:
        node.ready()
    for node in nodes[1:]:
        node.join(nodes[0], by_mdns)
    all_connected(*nodes)
    return nodes
