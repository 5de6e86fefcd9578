"""Pastes secrets and erases them, and prunes, while the writers write and the faults strike."""

import random
from base64 import b64encode
from contextlib import suppress
from http.client import HTTPException

from protocol.errors import LoremeshError
from tests.soak.checker import Problem
from tests.support.nodes import save, traces_of

_PAUSE_SECONDS, _PASTED_SECONDS = 2, 1.5


class Forgetting:
    def __init__(self, writers, seed, say):
        self._writers, self._chance, self._say = writers, random.Random(seed), say
        self._nodes = [writer.node for writer in writers]
        self.erased, self.pruned = {}, 0  # each secret by its erasure's commit
        self._erased_by = {}
        self.jobs = [self._erase, self._erase, self._prune]

    def run(self, job, stop):
        while not stop.wait(_PAUSE_SECONDS):
            # The node may be down, or its disk full.
            with suppress(LoremeshError, OSError, HTTPException):
                job(self._chance.choice(self._writers), stop)

    def _prune(self, writer, stop):
        self.pruned += writer.node.call("prune", older_than="2s")["versions"]

    def _erase(self, writer, stop):
        """The secret is in a note that every writer edits."""
        node, number = writer.node, self._chance.getrandbits(48)
        path = writer.paste(secret := b"SECRET%012x" % number)
        clip = node.vault / f"clips/{number % 10**6}.bin"
        save(clip, b"\0" + self._chance.randbytes(200_000))
        stop.wait(_PASTED_SECONDS)
        writer.take_out(secret, path)
        clip.unlink(missing_ok=True)  # so that there is something to prune
        if commit := node.call("erase", text=b64encode(secret).decode())["commit"]:
            self.erased[commit], self._erased_by[secret] = secret, node.name
            self._say(f"{node.name} erased {secret.decode()}")

    def forget_those_lost(self, ledger):
        """An erasure that never left a disk which was then replaced did not happen.

        Nor can one be carried out if only that disk had a version to read the text from.
        """
        logged = {entry["commit"] for entry in self._nodes[0].call("log", limit=100_000)["commits"]}
        self.erased = {
            commit: text
            for commit, text in self.erased.items()
            if commit in logged and text not in ledger.backups.get(self._erased_by[text], b"")
        }

    def problems(self):
        """Once the nodes have stopped."""
        for secret in self.erased.values():
            for node in self._nodes:
                if traces := traces_of(secret, node.home.path):
                    yield Problem("unerased", f"{secret.decode()} is in {node.name}'s {traces}")
