import pytest

from tests.support.vaults import Replica


@pytest.fixture
def replica(tmp_path, stack):
    def make(name):
        made = Replica(tmp_path, name)
        stack.callback(made.close)
        return made.settle()

    return make


@pytest.fixture
def a(replica):
    return replica("a")


@pytest.fixture
def b(replica):
    return replica("b")


@pytest.fixture
def c(replica):
    return replica("c")
