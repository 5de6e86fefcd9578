import pytest

from tests.api.chromium import chromium, find_chromium
from tests.support.needs import need


@pytest.fixture(scope="module")
def browser():
    need(find_chromium() or "chromium")
    with chromium() as started:
        yield started
