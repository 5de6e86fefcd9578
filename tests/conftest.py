import os
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.network import Lan, why_no_namespaces

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_user_folder(tmp_path_factory, monkeypatch):
    """No test may find, or change, the real user's node or agent settings."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    for name in list(os.environ):
        if name.startswith(("LOREMESH_", "OPENCLAW_", "CLAUDE_", "XDG_")):
            monkeypatch.delenv(name)


@pytest.fixture
def stack():
    with ExitStack() as callbacks:
        yield callbacks


@pytest.fixture
def lan(stack):
    if reason := why_no_namespaces():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return stack.enter_context(Lan())
