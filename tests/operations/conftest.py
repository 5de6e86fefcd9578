import json

import pytest

from node.cli.main import main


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
