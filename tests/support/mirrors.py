"""Pushes a `Replica` to a real git remote, and reads what is there."""

import asyncio
import subprocess
import tempfile
from pathlib import Path

from tests.support.nodes import tree
from vault.mirror.commands import Pusher
from vault.mirror.push import Push
from vault.mirror.remote import Remote


def git(folder, *words, given=None):
    command = ["git", "-c", "user.name=U", "-c", "user.email=u@example.org", "-C", folder, *words]
    done = subprocess.run(command, input=given, capture_output=True, check=True)
    return done.stdout.decode(errors="replace").strip()


def pushing(replica, url, mesh="ours", **options):
    async def call(job):
        return job(replica.vault)

    remote = Remote(replica.places.store / "mirror.git", str(url))
    return Push(remote, Pusher(replica.identity.id, replica.name, mesh), call, **options)


def push(replica, url, **options):
    return asyncio.run(pushing(replica, url, **options).run())


def rewrite(replica, url):
    return asyncio.run(pushing(replica, url).rewrite())


def files(remote, *branch):
    """The files of a clone, as `Replica.files` gives a vault's."""
    with tempfile.TemporaryDirectory() as clone:
        git(remote, "clone", *(f"--branch={name}" for name in branch), ".", clone)
        return {path: data.decode(errors="replace") for path, data in tree(Path(clone)).items()}


def every_object(repository):
    return git(repository, "cat-file", "--batch-all-objects", "--batch")
