"""Saving `.loremeshignore`, as editors and scripts do, frees no file."""

import pytest

from vault.folder.ignore import IGNORE_FILE, Ignore

RULES = "# Mine\ndrafts/\nprivate/\n"


@pytest.fixture
def ignoring(a):
    return a.save(IGNORE_FILE, RULES).save("private/n.md", "secret\n")


def glance(replica, seconds=0.5):
    replica.now += seconds
    replica.vault.hint([""])
    replica.step()


@pytest.mark.parametrize("left", [None, "", " \r\n"])
def test_an_empty_or_missing_file_keeps_the_last_rules(ignoring, left):
    a = ignoring.delete(IGNORE_FILE) if left is None else ignoring.save(IGNORE_FILE, left)
    assert a.wait(86400).restart().wait(86400).commits == 0
    trouble = a.vault.summary().ignore_trouble
    assert ("missing" if left is None else "empty") in trouble and "# none" in trouble
    assert a.save(IGNORE_FILE, "# none\n").commits == 1
    assert a.delete(IGNORE_FILE).vault.summary().ignore_trouble is None


def test_a_slow_generator_frees_nothing(ignoring):
    with open(ignoring.folder / IGNORE_FILE, "w") as file:
        for line in RULES.splitlines():
            for _ in range(3):
                glance(ignoring, 20)
            print(line, file=file, flush=True)
    assert ignoring.settle().commits == 0


def test_a_file_built_up_by_several_commands_frees_nothing(ignoring):
    for count in range(1, 4):
        ignoring.write(IGNORE_FILE, "".join(RULES.splitlines(keepends=True)[:count]))
        glance(ignoring, 2)
        glance(ignoring, 2)
    assert ignoring.settle().commits == 0


def test_a_new_pattern_applies_at_once_and_a_dropped_one_ends_later(ignoring):
    ignoring.write(IGNORE_FILE, "*.log\n")
    ignoring.write("new.log", "secret\n")
    glance(ignoring)
    assert ignoring.commits == 0
    assert [path for path, _ in ignoring.settle([]).vault.paths()] == ["private/n.md"]


@pytest.mark.parametrize("ignores_case", [False, True])
def test_patterns_ignore_case_where_the_disk_does(ignores_case):
    rules = Ignore("private/\n*.LOG\n", ignores_case=ignores_case)
    found = [rules.folder("Private"), rules.file("Private/n.md"), rules.file("a.log")]
    assert found == [ignores_case] * 3
