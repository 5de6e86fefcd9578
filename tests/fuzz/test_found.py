"""Replays what fuzzing found, and keeps the targets working where atheris is not installed."""

import random

import pytest

from tests.fuzz.targets import TARGETS, attempt, examples


@pytest.mark.parametrize("name", TARGETS)
def test_good_input_is_read_and_damaged_input_is_at_worst_refused(name):
    chance, known = random.Random(name), examples(name)
    TARGETS[name](known[0])
    for example in known:
        attempt(name, example)
        for _ in range(min(30, 300 // len(known))):
            cut = chance.randrange(len(example) + 1)
            attempt(name, example[:cut] + chance.randbytes(1) + example[cut + 1 :])
            attempt(name, example[:cut])
