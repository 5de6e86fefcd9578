"""The checker wants each line in its own note, and takes a conflict only for what it names."""

import pytest

from tests.soak import checker
from tests.soak.ledger import Ledger, Save
from tests.soak.outcome import Conflict, Ending

ONE, TWO, THREE, LOG = "notes/1.md", "notes/2.md", "notes/3.md", "logs/0.md"


def line(word):
    """A word in capitals is a title."""
    return f"- [{word}.1] {'title ' * word.isupper()}{word.lower()}.".encode()


def text(words):
    return b"".join(line(word) + b"\n" for word in words.split())


class Story:
    """A ledger, told in words that each stand for a line."""

    def __init__(self):
        self.ledger = Ledger()

    def add(self, path, title, words, node="a"):
        save = Save(node, "save", path, 0, frozenset([line(title)]))
        self.ledger.saved.update(dict.fromkeys(map(line, words.split()), save))

    def rewrite(self, path, title, old, new, node):
        self.add(path, title, new, node)
        self.remove(path, old)
        self.ledger.replaced[line(new)] = line(old)

    def remove(self, path, words):
        save = Save("a", "remove", path, 0)
        self.ledger.removed.update(dict.fromkeys(map(line, words.split()), save))

    def problems(self, files, *conflicts):
        """Each as its kind and its line's word, or its path. A conflict is (path, kind, *texts)."""
        listed = [
            Conflict(path, kind, {(words, path): text(words) for words in versions})
            for path, kind, *versions in conflicts
        ]
        ending = Ending({path: text(words) for path, words in files.items()}, conflicts=listed)
        return {
            f"{kind} {detail.removeprefix('- [').partition('.')[0]}"
            for kind, detail in checker.check(self.ledger, {"a": ending})
        }


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def cards(story):
    story.add(ONE, "APPLE", "APPLE red")
    story.add(TWO, "OAK", "OAK tall")
    story.add(TWO, "OAK", "acorns", node="b")
    return story


@pytest.mark.parametrize(("apple", "oak"), [(ONE, TWO), (TWO, ONE), (TWO, THREE)])
def test_a_line_must_follow_its_note_through_a_swap_or_a_chain(cards, apple, oak):
    assert cards.problems({apple: "APPLE red", oak: "OAK tall acorns"}) == set()
    assert cards.problems({apple: "APPLE red acorns", oak: "OAK tall"}) == {"misplaced acorns"}


@pytest.mark.parametrize("kind", ["overlap", "both-created", "path", "edit-delete", "stale-save"])
def test_no_listing_excuses_a_line_that_stayed_with_a_reused_name(story, kind):
    story.add(ONE, "MONDAY", "MONDAY late")
    story.add(ONE, "TUESDAY", "TUESDAY")
    listed = (ONE, kind, "MONDAY late", "TUESDAY")
    assert story.problems({TWO: "MONDAY", ONE: "TUESDAY late"}, listed) == {"misplaced late"}


def test_a_log_keeps_its_name(story):
    story.add(LOG, "LOG", "LOG")
    assert story.problems({ONE: "LOG"}) == {"misplaced LOG"}


def test_two_notes_share_a_file_only_if_made_under_one_name_or_named_by_a_conflict(cards):
    joined, versions = {ONE: "APPLE red OAK tall acorns"}, ("APPLE red", "OAK tall")
    assert cards.problems(joined) == {"mixed notes/1"}
    assert cards.problems(joined, (ONE, "overlap", *versions)) == {"mixed notes/1"}
    assert cards.problems(joined, (ONE, "both-created", *versions)) == set()
    cards.add(ONE, "PEAR", "PEAR", node="b")
    assert cards.problems({ONE: "APPLE red PEAR", TWO: "OAK tall acorns"}) == set()


def test_a_deleted_note_leaves_its_lines_only_to_one_made_in_its_place(cards):
    cards.remove(TWO, "OAK tall")
    cards.add(TWO, "ELM", "ELM")
    assert cards.problems({ONE: "APPLE red", TWO: "ELM acorns"}) == set()
    assert cards.problems({ONE: "APPLE red acorns", TWO: "ELM"}) == {"misplaced acorns"}


@pytest.fixture
def clash(story):
    """Two nodes rewrote one line, and one of them also added a line elsewhere."""
    story.add(ONE, "PLAN", "PLAN old shared")
    story.rewrite(ONE, "PLAN", "old", "loser", "a")
    story.add(ONE, "PLAN", "added", "a")
    story.rewrite(ONE, "PLAN", "old", "winner", "b")
    return story


VERSIONS = ("PLAN loser shared added", "PLAN winner shared")


@pytest.mark.parametrize(
    ("left", "problems"),
    [
        ("PLAN winner shared added", set()),
        ("PLAN winner added", {"lost shared"}),
        ("PLAN winner shared", {"lost added"}),
        ("PLAN shared added", {"lost loser", "lost winner"}),
    ],
)
def test_an_overlap_excuses_the_rewrite_that_lost_and_no_other_line(clash, left, problems):
    assert clash.problems({ONE: left}, (ONE, "overlap", *VERSIONS)) == problems


@pytest.mark.parametrize("kind", ["stale-save", "edit-delete", "path", "both-created", "unknown"])
def test_no_other_kind_excuses_it(clash, kind):
    left = {ONE: "PLAN winner shared added"}
    assert clash.problems(left, (ONE, kind, *VERSIONS)) == {"lost loser"}


def test_an_overlap_does_not_excuse_a_rewrite_that_is_not_in_its_versions(clash):
    listed = (ONE, "overlap", "PLAN old shared added", "PLAN winner shared")
    assert clash.problems({ONE: "PLAN winner shared added"}, listed) == {"lost loser"}


def test_an_overlap_does_not_excuse_a_rewrite_without_a_rival(clash):
    clash.rewrite(ONE, "PLAN", "shared", "alone", "a")
    clash.add(ONE, "PLAN", "between")
    listed = (ONE, "overlap", "PLAN loser between alone added", "PLAN winner between shared")
    assert clash.problems({ONE: "PLAN winner between shared added"}, listed) == {"lost alone"}


def test_a_rewrite_that_lost_takes_its_own_block_along(clash):
    listed = (ONE, "overlap", "PLAN loser added shared", "PLAN winner shared")
    assert clash.problems({ONE: "PLAN winner shared"}, listed) == set()


def test_a_line_that_another_node_put_beside_the_winner_is_not_excused(clash):
    listed = (ONE, "overlap", *VERSIONS[:1], "PLAN winner later shared")
    clash.add(ONE, "PLAN", "later", "c")
    assert clash.problems({ONE: "PLAN winner shared added"}, listed) == {"lost later"}


def test_no_conflict_excuses_a_line_of_a_log(story):
    story.add(LOG, "LOG", "LOG")
    story.add(LOG, "OTHER", "OTHER")
    assert story.problems({LOG: "LOG"}, (LOG, "both-created", "LOG", "OTHER")) == {"lost OTHER"}


def test_both_created_excuses_only_the_listed_lines_of_the_note_that_lost_whole(story):
    story.add(ONE, "MINE", "MINE early late")
    story.add(ONE, "YOURS", "YOURS kept", node="b")
    listed = (ONE, "both-created", "MINE early", "YOURS kept")
    assert story.problems({ONE: "YOURS kept late"}, listed) == set()
    assert story.problems({ONE: "YOURS kept"}, listed) == {"lost late"}
    assert story.problems({ONE: "YOURS late"}, listed) == {"lost kept"}
    assert story.problems({ONE: "MINE late YOURS kept"}, listed) == {"lost early"}


def test_a_note_under_two_names_may_double_only_the_lines_that_are_listed(story):
    story.add(ONE, "PLAN", "PLAN later")
    listed = [(path, "path", "PLAN") for path in (TWO, THREE)]
    assert story.problems({TWO: "PLAN later", THREE: "PLAN"}, *listed) == set()
    assert story.problems({TWO: "PLAN later", THREE: "PLAN later"}, *listed) == {"doubled later"}
