import os
import tempfile
from pathlib import Path

import pytest

from tests.support.vaults import Replica


@pytest.fixture
def replica(tmp_path, stack):
    # `make platforms` runs these tests again, with the vaults on a disk of another kind.
    disk = Path(tempfile.mkdtemp(dir=top)) if (top := os.environ.get("TEST_DISK")) else None

    def make(name):
        made = Replica(tmp_path, name, disk=disk)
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
