"""Small histories with the result that each must give. In a text, | stands for a line feed."""

OVERLAP, CREATED = [("overlap", (1, 2))], [("both-created", (0, 1))]


def lines(text):
    return text if isinstance(text, bytes) else text.replace("|", "\n").encode()


def history(*versions):
    return [(parents, lines(text), *author) for parents, text, *author in versions]


def fork(base, *heads):
    return history(((), base), *(((0,), head) for head in heads))


def created(*texts):
    return history(*(((), text) for text in texts))


def front(keys, body="body|"):
    return f"---|{keys}---|{body}"


LINES = {
    "same bytes": (fork("a|", "b|", "b|"), "b|", []),
    "same block": (fork("a|b|c|", "A|b|x|y|c|", "a|b|x|y|c|z|"), "A|b|x|y|c|z|", []),
    "same edit": (fork("a|b|c|", "a|B|c|x|", "w|a|B|c|"), "w|a|B|c|x|", []),
    "same block, then more": (
        history(
            ((), "a|b|"), ((0,), "A|b|x|"), ((0,), "a|b|x|"), ((1,), "A|b|x|y|"), ((2,), "a|b|x|z|")
        ),
        "A|b|x|y|z|",
        [],
    ),
    "neighbouring lines": (fork("a|b|", "a|B|", "A|b|"), "A|B|", []),
    "equal lines edited apart": (fork("x|m|x|", "y|m|x|", "x|m|z|"), "y|m|z|", []),
    "insertions": (fork("a|z|", "a|b|c|z|", "a|d|e|z|", "a|f|z|"), "a|b|c|d|e|f|z|", []),
    "earlier insertion first, whoever saved last": (
        history(((), "a|"), ((0,), "a|x|"), ((0,), "a|y|"), ((1,), "a|x|x2|")),
        "a|x|x2|y|",
        [],
    ),
    "blocks that start and end alike": (
        fork("t|", "t||```|x|```|", "t||```|y|```|"),
        "t||```|x|```||```|y|```|",
        [],
    ),
    "typing on one blank line": (fork("a||b|", "a|x|b|", "a|y|b|"), "a|x|y|b|", []),
    "filling in one bullet": (fork("a|- |", "a|- x|", "a|- y|"), "a|- x|- y|", []),
    "an edit follows a move": (
        fork("a|b|c|1|2|3|4|", "1|2|3|4|a|b|c|", "a|B|c|1|2|3|4|"),
        "1|2|3|4|a|B|c|",
        [],
    ),
    "both move a line": (fork("a|b|c|d|", "b|c|a|d|", "b|c|d|a|"), "b|c|d|a|", []),
    "a line that looks moved": (
        fork("t1|open|t2|done|end|", "t1|closed|t2|done|end|t3|open|", "t1|late|t2|done|end|"),
        "t1|late|t2|done|end|t3|open|",
        OVERLAP,
    ),
    "same line": (fork("a|b|c|d|", "a|x|c|D|", "a|y|c|d|"), "a|y|c|D|", OVERLAP),
    "same block rewritten": (fork("a|b|c|z|", "a|p|q|r|s|z|", "a|u|z|"), "a|u|z|", OVERLAP),
    "the last write wins, not the last head": (
        history(((), "a|b|c|"), ((0,), "x|b|c|"), ((0,), "y|b|c|"), ((1,), "x|b|C|")),
        "y|b|C|",
        OVERLAP,
    ),
    "an append beside a lost edit": (fork("a|b|", "a|x|new|", "a|y|"), "a|y|new|", OVERLAP),
    "an insertion beside a lost edit": (
        history(((), "a|b|c|"), ((0,), "a|x|c|"), ((1,), "a|new|x|c|"), ((0,), "a|y|c|")),
        "a|new|y|c|",
        [("overlap", (1, 3))],
    ),
    "emptied after an edit": (fork("a|b|c|", "a|B|c|", ""), "", OVERLAP),
    "emptied before an edit": (fork("a|b|c|", "", "a|B|c|"), "B|", OVERLAP),
    "inserted in a deleted block": (fork("a|b|c|d|", "a|b|x|c|d|", "a|d|"), "a|x|d|", []),
    "a carried clash is not fresh": (
        history(
            ((), "a|b|"),
            ((0,), "x|b|"),
            ((0,), "y|b|"),
            ((1,), "x|b|1|"),
            ((2,), "y|b|2|"),
            ((1, 2), "y|b|3|"),
        ),
        "y|b|1|2|3|",
        [],
    ),
    "a restored loser stays": (
        history(
            ((), "a|b|"), ((0,), "x|b|"), ((0,), "y|b|"), ((1, 2), "x|b|1|"), ((1, 2), "y|b|2|")
        ),
        "x|b|1|2|",
        [],
    ),
    "a repeat from a backup": (
        history(((), "a|"), ((0,), "b|x|"), ((1,), "c|x2|y|"), ((0,), "b|x|")),
        "c|x2|y|",
        [],
    ),
    "a save on top of a repeat": (
        history(((), "a|"), ((0,), "b|x|"), ((0,), "b|x|"), ((2,), "c|x|y|"), ((1,), "b|x|z|")),
        "c|x|y|z|",
        [],
    ),
}


def restored(base, first, second, *later):
    return history(((), base), ((0,), first, "a"), ((0,), second, "a"), *later)


REPEATS = {
    "one author's opening": (restored("t|", "t|1|2|3|", "t|1|2|4|"), "t|1|2|3|4|", []),
    "two authors' like openings": (
        history(((), "t|"), ((0,), "t|1|2|3|", "a"), ((0,), "t|1|2|4|", "b")),
        "t|1|2|3|1|2|4|",
        [],
    ),
    "a repeat of lines since changed": (
        restored("t|", "t|1|2|3|", "t|1|2|4|", ((1,), "t|one|3|", "b")),
        "t|one|3|4|",
        [],
    ),
    "a repeat of an edit since changed": (
        restored("t|x|z|", "t|x1|z|3|", "t|x1|z|4|", ((1,), "t|x2|z|3|", "b")),
        "t|x2|z|3|4|",
        [],
    ),
    "one author's two edits": (restored("t|x|", "t|y|", "t|z|"), "t|z|", OVERLAP),
    "one author's deletion after the backup": (
        restored("t|x|y|", "t|y|1|2|", "t|x|y|1|3|"),
        "t|y|1|2|3|",
        [],
    ),
    "one author's line at two places": (
        restored("a|b|c|", "a|done|b|c|", "a|b|done|c|"),
        "a|done|b|done|c|",
        [],
    ),
    "a note created again": (
        history(((), "t|1|2|", "a"), ((), "t|1|3|", "a")),
        "t|1|2|3|",
        [],
    ),
    "a peer's line saved again": (
        history(((), "t|"), ((0,), "t|1|", "b"), ((1,), "t|1|2|", "b"), ((0,), "t|1|3|", "a")),
        "t|1|2|3|",
        [],
    ),
    "a repeat in CRLF with keys": (
        restored(
            *(
                front(*p).replace("|", "\r|")
                for p in [("k: 0|", "t|"), ("k: 1|", "t|1|2|"), ("k: 1|", "t|1|3|")]
            )
        ),
        front("k: 1|", "t|1|2|3|").replace("|", "\r|"),
        [],
    ),
    "a repeated line inside another's block": (
        fork("t|done|u|", "t|done|u|x|done|", "t|done|u|done|"),
        "t|done|u|x|done|done|",
        [],
    ),
}

FORMS = {
    "to CRLF": (fork("a|b|", "a\r|b\r|", "a|B|c|"), "a\r|B\r|c\r|", []),
    "to LF": (fork("a\r|b\r|", "a|b|", "a\r|B\r|"), "a|B|", []),
    "mixed endings stay": (fork("a|b\r|c|", "A|b\r|c|", "a|b\r|C|"), "A|b\r|C|", []),
    "no final newline": (fork("a", "a|x", "a|y"), "a|x|y", []),
    "one final newline": (fork("a", "a|x|", "a|y"), "a|x|y|", []),
    "raw appends with no final newline": (fork("t|a", "t|ax|", "t|ay|"), "t|ax|ay|", []),
    "an unended line edited twice": (fork("t|a", "t|ax", "t|ay"), "t|ay", OVERLAP),
    "BOM added": (fork("a|b|", "\ufeffa|b|", "A|b|"), "\ufeffA|b|", []),
    "BOM stays first": (fork("\ufeffa|", "\ufeffx|a|", "\ufeffy|a|"), "\ufeffx|y|a|", []),
    "not UTF-8": (fork(b"\xe9\n", b"\xe9\n\x85\n", b"\xe9\n\xff\n"), b"\xe9\n\x85\n\xff\n", []),
    "CR alone": (fork("a|b|", "A\rb\r", "a|B|"), "a|B|", OVERLAP),
    "binary": (fork("\0|", "\0|x|", "\0|y|"), "\0|y|", OVERLAP),
    "binary, repeated": (
        history(((), "\0"), ((0,), "\0x"), ((1,), "\0y"), ((0,), "\0x")),
        "\0y",
        [],
    ),
    "binary, saved unchanged on a merge": (
        history(((), "\0"), ((0,), "\0a"), ((0,), "\0b"), ((2,), "\0c"), ((1, 2), "\0b")),
        "\0c",
        [],
    ),
    "a drawing by its frontmatter": (
        fork(*(front("excalidraw-plugin: parsed|", body) for body in ("", "x|", "y|"))),
        front("excalidraw-plugin: parsed|", "y|"),
        OVERLAP,
    ),
}

CREATIONS = {
    "blank": (created("# Day|text|", "|"), "# Day|text|", []),
    "template": (created("# Day|## A|x|## B|", "# Day\r||## A\r|## B"), "# Day|## A|x|## B|", []),
    "template, then edits": (
        history(((), "# Day|"), ((), "# Day|x|"), ((0,), "# Day|y|"), ((1,), "# Monday|x|")),
        "# Monday|x|y|",
        [],
    ),
    "both empty at first": (
        history(((), ""), ((), ""), ((0,), "# Day|x|"), ((1,), "# Day|y|")),
        "# Day|x|y|",
        [],
    ),
    "same opening": (created("# Day||x", "# Day||y|"), "# Day||x|y|", CREATED),
    "same template keys": (
        created(front("at: 1|", "# Day|x|"), front("at: 2|", "# Day|y|")),
        front("at: 2|", "# Day|x|y|"),
        CREATED,
    ),
    "three creators": (
        created("# Day|x|", "# Day|y|", "# Day|z|"),
        "# Day|x|y|z|",
        [*CREATED, ("both-created", (0, 1, 2))],
    ),
    "nothing alike": (created("x|", "y|"), "y|", CREATED),
    "binary created twice": (created("\0x", "\0y"), "\0y", CREATED),
    "binary and empty": (created("\0x", ""), "\0x", []),
    "one saved on the merge, two did not": (
        history(
            ((), "T|x|"), ((), "T|y|"), ((0,), "T|x|x2|"), ((1,), "T|y|y2|"), ((0, 1), "T|x|y|m|")
        ),
        "T|x|y|y2|m|x2|",
        [],
    ),
}

FRONTMATTER = {
    "different keys": (
        fork(front("a: 1|"), front("a: 2|b: 1|"), front("a: 1|c: 1|")),
        front("a: 2|b: 1|c: 1|"),
        [],
    ),
    "both add frontmatter": (
        fork("body|", front("a: 1|"), front("b: 1|")),
        front("a: 1|b: 1|"),
        [],
    ),
    "frontmatter stays on top": (
        fork("body|", "x|body|", front("a: 1|")),
        front("a: 1|", "x|body|"),
        [],
    ),
    "one key added twice": (
        fork(front("a: 1|"), front("k:|  - x|  - y|a: 1|"), front('a: 1|"k": z|')),
        front('a: 1|"k": z|'),
        OVERLAP,
    ),
    "one list grows twice": (
        fork(front("k:|- a|"), front("k:|- a|- b|"), front("k:|- a|- c|")),
        front("k:|- a|- b|- c|"),
        [],
    ),
    "a list grows and is deleted": (
        fork(front("a: 1|k:|  - a|"), front("a: 1|k:|  - a|  - b|"), front("a: 1|")),
        front("a: 1|"),
        OVERLAP,
    ),
    "one nested key added twice": (
        fork(front("k:|  a: 1|"), front("k:|  b: 1|  a: 1|"), front("k:|  a: 1|  b: 2|")),
        front("k:|  a: 1|  b: 2|"),
        OVERLAP,
    ),
    "a list of maps": (
        fork(
            *(
                front(f"k:|  - n: 0|    u: 0|{more}")
                for more in ("", "  - n: 1|    u: 1|", "  - n: 2|    u: 2|")
            )
        ),
        front("k:|  - n: 0|    u: 0|  - n: 1|    u: 1|  - n: 2|    u: 2|"),
        [],
    ),
    "the last write wins the key": (
        history(
            ((), front("a: 0|")),
            ((0,), front("a: 1|")),
            ((0,), front("a: 2|")),
            ((1,), front("a: 1|", "new|")),
        ),
        front("a: 2|", "new|"),
        OVERLAP,
    ),
    "prose between rules": (
        fork("---|a|---|", "---|a|x|---|", "---|a|y|---|"),
        "---|a|x|y|---|",
        [],
    ),
}

CASES = LINES | REPEATS | FORMS | CREATIONS | FRONTMATTER
