"""These tests need a disk of another kind, or an emulator. `make platforms` provides them."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.support.vaults import Replica


@pytest.fixture
def disk():
    """A folder on the disk that `on-disk` has mounted."""
    folder = Path(tempfile.mkdtemp(dir=os.environ["TEST_DISK"]))
    (folder / "probe").mkdir()
    assert (folder / "PROBE").exists()
    return folder


@pytest.fixture
def mac(tmp_path, stack, disk):
    """A member whose vault is on that disk."""
    made = Replica(tmp_path, "mac", disk=disk)
    stack.callback(made.close)
    return made.settle()


@pytest.fixture
def pi(tmp_path, stack):
    made = Replica(tmp_path, "pi")
    stack.callback(made.close)
    return made.settle()
