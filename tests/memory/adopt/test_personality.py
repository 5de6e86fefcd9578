from node.memory.adopt.personality import personality_files, read_soul


def soul(seed, name="desk"):
    return personality_files(name, seed)["SOUL.md"].decode()


def test_a_seed_gives_the_same_soul_everywhere():
    assert soul(1) == soul(1, "pi") != soul(2)
    assert list(read_soul(soul(1)).traits.values()) == [
        0.72,
        0.09,
        0.22,
        0.0,
        0.84,
        0.06,
        0.91,
        0.51,
    ]


def test_a_drawn_seed_is_written_down_and_gives_the_same_soul():
    text = soul(None)
    found = read_soul(text)
    assert soul(found.seed) == text
    assert found.humour in text
    assert len(found.origin) == 4


def test_traits_are_read_as_the_owner_typed_them():
    text = "* **openness**: 0,9 (bold)\r**Verbosity:** 1\r\n**Formality:** high\r\n"
    assert read_soul(text).traits == {"Openness": 0.9, "Verbosity": 1}
