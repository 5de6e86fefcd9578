"""What a test needs of the machine. A test that lacks it skips, and says what is missing.

When `CI` is set, `tests/conftest.py` turns every skip into a failure.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

_NOBODY = 65534
# Each is tried, as root in a container lacks most of them.
_PRIVILEGES = {
    "network namespaces": "unshare --mount --net ip link add type veth",
    "mounts": "unshare --mount mount -t tmpfs none /tmp",
    "tap devices": "unshare --net ip tuntap add mode tap",
    "process namespaces": "unshare --uts --pid --fork true",
    "user namespaces": "unshare --user --map-root-user --mount true",
}


def need(*needs):
    """Skips the test unless the machine has each of these programs and privileges."""
    __tracebackhide__ = True  # so that the skip is reported at the test's own line
    if reason := lacking(*needs):
        pytest.skip(reason)


def lacking(*needs):
    """Names what the machine lacks, if anything. Programs come first, as a trial may use them."""
    programs = [name for name in needs if name not in _PRIVILEGES]
    trials = {name: _PRIVILEGES[name].split() for name in needs if name in _PRIVILEGES}
    programs += [trial[0] for trial in trials.values()]
    if missing := [name for name in dict.fromkeys(programs) if not shutil.which(name)]:
        return f"needs {', '.join(missing)} on the PATH"
    for name, trial in trials.items():
        done = subprocess.run(trial, capture_output=True, text=True)
        if done.returncode:
            return f"needs the privilege to make {name} ({done.stderr.strip()})"
    return None


@contextmanager
def reachable_folder():
    """A temporary folder that `ordinary_user` can reach, which pytest's own are not."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder).resolve()


@contextmanager
def ordinary_user(folder):
    """Under root, gives `folder` to nobody and runs the block as that user, so permissions count.

    This process changes its user, since nobody may be unable to start a Python that is under
    /root. For the same reason the block must import nothing new.
    """
    if os.geteuid() != 0:
        yield
        return
    users, groups, more_groups = os.getresuid(), os.getresgid(), os.getgroups()
    try:
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, _NOBODY, _NOBODY)
        os.setgroups([])
    except OSError as error:
        pytest.skip(f"needs the privilege to become another user ({error.strerror})")
    try:
        os.setresgid(_NOBODY, _NOBODY, 0)
        os.setresuid(_NOBODY, _NOBODY, 0)  # the saved id is the way back
        yield
    finally:
        os.setresuid(*users)
        os.setresgid(*groups)
        os.setgroups(more_groups)
