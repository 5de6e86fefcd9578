"""A test that lacks something skips and names it, and in CI it fails."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import lacking, ordinary_user, reachable_folder
from tests.support.nodes import save

SKIPPING = """
import pytest
from tests.support.needs import need

def test_with_what_it_needs():
    need("git")

def test_without_a_program():
    need("git", "no-such-program")

@pytest.mark.skip(reason="by a mark")
def test_marked():
    pass
"""


@pytest.mark.parametrize(
    ("ci", "code", "summary"),
    [("", 0, "1 passed, 3 skipped"), ("true", 1, "1 failed, 1 passed, 2 errors")],
)
def test_every_kind_of_skip_is_named_and_fails_in_ci(tmp_path, ci, code, summary):
    save(tmp_path / "test_some.py", SKIPPING)
    save(tmp_path / "test_whole.py", "import pytest\npytest.importorskip('no_such_module')\n")
    options = ["-p", "tests.conftest", "-ra", "--continue-on-collection-errors"]
    options += [f"--rootdir={tmp_path}", f"--basetemp={tmp_path}/scratch"]
    settings = {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, tmp_path],
        cwd=Path(__file__).parents[2],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, summary in done.stdout) == (code, True), done.stdout
    for reason in ("needs no-such-program on the PATH", "by a mark", "no_such_module"):
        assert reason in done.stdout


def test_a_refused_privilege_is_named_with_the_refusal(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert lacking("mounts") == "needs unshare on the PATH"
    save(tmp_path / "unshare", "#!/bin/sh\necho not permitted >&2; exit 1\n")
    (tmp_path / "unshare").chmod(0o755)
    assert lacking("mounts") == "needs the privilege to make mounts (not permitted)"


def test_permissions_count_for_the_ordinary_user_and_the_user_is_then_put_back():
    before = os.geteuid(), os.getegid(), os.getgroups()
    with reachable_folder() as folder:
        save(folder / "open", "words")
        (folder / "shut").touch(0)
        with pytest.raises(PermissionError, match="shut"), ordinary_user(folder):
            assert (folder / "open").read_text() == "words"
            (folder / "shut").read_text()
    assert (os.geteuid(), os.getegid(), os.getgroups()) == before
