import os
import signal
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.needs import need
from tests.support.network import Lan

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the nodes would ignore it too


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    """CI has all that the tests need, so a skip there is a test that nobody runs."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _file, _line, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"{reason}, but no test may skip when CI is set"
    return report


@pytest.fixture(autouse=True)
def own_user_folder(tmp_path_factory, monkeypatch):
    """No test may find, or change, the real user's node, agent settings or desktop."""
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("user")))
    for name in list(os.environ):
        if name.startswith(
            ("LOREMESH_", "OPENCLAW_", "CLAUDE_", "CODEX_", "GEMINI_", "XDG_", "DBUS_", "DISPLAY")
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def stack():
    with ExitStack() as callbacks:
        yield callbacks


@pytest.fixture
def lan(stack):
    need(*Lan.NEEDS)
    return stack.enter_context(Lan())
