import json

import pytest

from node.cli.main import main
from node.memory.tools.toolbox import Toolbox
from tests.agent.client import new_node


@pytest.fixture
def home(tmp_path):
    return new_node(tmp_path / "home")


@pytest.fixture
def workspace(home):
    return home.path / "workspace"


@pytest.fixture
def vault(home):
    return home.path / "vault"


@pytest.fixture
def tool(home):
    toolbox = Toolbox(home, "test")
    return lambda tool, /, **arguments: toolbox.call(tool, arguments).record()


@pytest.fixture
def cli(home, capsys):
    def run(*words, code=0):
        assert main(["--home", str(home.path), *words]) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run
