import re
from pathlib import Path

from protocol.rules import RULES, automation, format, freshness, integrity, structure
from protocol.rules.table import page

DOCS = Path(__file__).parents[2] / "docs"


def test_no_two_rules_share_a_code():
    phases = (structure, format, freshness, automation, integrity)
    assert sum(len(phase.RULES) for phase in phases) == len(RULES)


def test_the_rules_page_is_current():
    assert (DOCS / "rules.md").read_text("utf-8") == page()


def test_the_spec_page_places_every_rule():
    named = set(re.findall(r"`([a-z-]+)`", (DOCS / "spec.md").read_text("utf-8")))
    assert RULES.keys() <= named
