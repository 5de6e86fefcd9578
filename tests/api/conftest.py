import pytest

from tests.api.chromium import chromium, find_chromium
from tests.api.pages import faultless, sign_in
from tests.support.needs import need


@pytest.fixture(scope="module")
def browser():
    need(find_chromium() or "chromium")
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def tab(browser, mesh):
    """Signed in to the first node of the module's own `mesh`."""
    return sign_in(browser, mesh[0])


@pytest.fixture
def page(tab):
    with faultless(tab):
        yield tab
