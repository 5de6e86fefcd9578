import json
from contextlib import closing

import pytest

from node.cli.main import main
from tests.support.mirrors import git
from tests.support.vaults import Replica


@pytest.fixture
def cli(capsys):
    """Run a command in this process, in the node's namespace. Returns its JSON, or its error."""

    def run(node, *words, code=0):
        words = ["--home", str(node.home.path), "--json", *map(str, words)]
        capsys.readouterr()
        found = node.host.inside(lambda: main(words)) if node.host else main(words)
        out, err = capsys.readouterr()
        assert found == code, out + err
        return json.loads(out) if out else err

    return run


@pytest.fixture
def desk(tmp_path, stack):
    """A vault with one note, and no running node."""
    return stack.enter_context(closing(Replica(tmp_path, "desk"))).save("a.md", "a\n")


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "--initial-branch=trunk", "remote.git")
    git(tmp_path / "remote.git", "config", "receive.denyNonFastForwards", "true")
    return tmp_path / "remote.git"
