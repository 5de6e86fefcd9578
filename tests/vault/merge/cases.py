"""The merge's vectors: small histories, each with the result that docs/merge.md asks for.

They are written by hand from its table. A change to any result needs a new MERGE_VERSION.
In a text, | stands for a line feed and ¦ for a bar. A fourth item is the file's name.
"""

OVERLAP, CREATED = [("overlap", (1, 2))], [("both-created", (0, 1))]
GUESSED = "a", None, None, True  # saved by a node whose folder was newer than its home
DELETED = [("edit-delete", (1, 2))]


def lines(text):
    return text if isinstance(text, bytes) else text.replace("|", "\n").replace("¦", "|").encode()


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
    "a repeat below a line added since": (restored("t|", "t|1|", "t|2|1|"), "t|2|1|", []),
    "a repeat of a line since added above": (restored("t|", "t|2|1|", "t|1|"), "t|2|1|", []),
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
        history(((), "t|"), ((0,), "t|1|", "b"), ((1,), "t|1|2|", "a"), ((0,), "t|1|3|", *GUESSED)),
        "t|1|2|3|",
        [],
    ),
    "a peer's lines saved again, one of them reworded since": (
        history(
            ((), "t|"),
            ((0,), "t|due in May|u|", "b"),
            ((1,), "t|due in June|u|", "b"),
            ((0,), "t|due in June|u|v|", *GUESSED),
        ),
        "t|due in June|u|v|",
        [],
    ),
    "a peer's reworded line saved again, by a clock that is behind": (
        history(
            ((), "t|"),
            ((0,), "t|due in May|", "b", 10),
            ((1,), "t|due in June|", "b", 11),
            ((0,), "t|due in June|v|", "a", 5, None, True),
        ),
        "t|due in June|v|",
        [],
    ),
    "one author's entries that end alike": (
        restored("t|", "t|1|done|", "t|2|done|"),
        "t|1|done|2|done|",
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
    "template": (created("# Day|## A|x|## B|", "# Day\r||## A\r|## B"), "# Day||## A|x|## B|", []),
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
        [*CREATED, ("both-created", (0, 2))],
    ),
    "nothing alike": (created("x|", "y|"), "y|", CREATED),
    "a fork that loses to a stranger": (
        history(((), "t|"), ((0,), "t|x|"), ((0,), "t|y|"), ((), "z|")),
        "z|",
        [("both-created", (1, 3)), ("both-created", (2, 3))],
    ),
    "binary created twice": (created("\0x", "\0y"), "\0y", CREATED),
    "binary and empty": (created("\0x", ""), "\0x", []),
    "one saved on the merge, two did not": (
        history(
            ((), "T|x|"), ((), "T|y|"), ((0,), "T|x|x2|"), ((1,), "T|y|y2|"), ((0, 1), "T|x|y|m|")
        ),
        "T|x|x2|y|y2|m|",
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

WORDS = {
    "two sentences": (
        fork(
            "We meet Monday. Bring tea.|",
            "We meet Friday. Bring tea.|",
            "We meet Monday. Buy tea.|",
        ),
        "We meet Friday. Buy tea.|",
        [],
    ),
    "a sentence added, and a word changed": (
        fork("It is red.|", "It is red. It is big too.|", "It is blue.|"),
        "It is blue. It is big too.|",
        [],
    ),
    "a word put first, and the last removed": (
        fork("tea for all of us|", "Hot tea for all of us|", "tea for all|"),
        "Hot tea for all|",
        [],
    ),
    "a tick and a rewording": (
        fork("- [ ] buy milk|", "- [x] buy milk|", "- [ ] get milk|"),
        "- [x] get milk|",
        [],
    ),
    "an indent and a rewording": (
        fork("- a|- buy milk|", "- a|\t- buy milk|", "- a|- buy oat milk|"),
        "- a|\t- buy oat milk|",
        [],
    ),
    "neighbouring cells": (fork("¦a¦1¦2¦|", "¦a¦2¦2¦|", "¦a¦1¦3¦|"), "¦a¦2¦3¦|", []),
    "cells of a CSV": (
        fork("n,a,b|x,1,2|", "n,a,b|x,5,2|", "n,a,b|x,1,7|"),
        "n,a,b|x,5,7|",
        [],
        "t.csv",
    ),
    "Chinese": (
        fork("我们明天去北京开会。|", "我们后天去北京开会。|", "我们明天去上海开会。|"),
        "我们后天去上海开会。|",
        [],
    ),
    "Thai": (
        fork("ฉันกินข้าวที่บ้าน|", "เขากินข้าวที่บ้าน|", "ฉันกินข้าวที่ร้าน|"),
        "เขากินข้าวที่ร้าน|",
        [],
    ),
    "the same word": (fork("costs 100|", "costs 150|", "costs 120|"), "costs 120|", OVERLAP),
    "adjacent words": (
        fork("a big red car|", "a small red car|", "a big blue car|"),
        "a big blue car|",
        OVERLAP,
    ),
    **{
        f"no made-up {kind}": (
            fork(*(f"see {v} now|" for v in values)),
            f"see {values[2]} now|",
            OVERLAP,
        )
        for kind, values in {
            "number": ("1,250.00", "2,250.00", "1,250.99"),
            "number with spaces": ("1 250 000", "2 250 000", "1 250 500"),
            "date": ("2027-01-10", "2028-01-10", "2027-01-11"),
            "link": ("[[Plan for May]]", "[[Cost for May]]", "[[Plan for June]]"),
            "Chinese number": ("三百五十八元", "四百五十八元", "三百五十九元"),
        }.items()
    },
    "a sentence removed, and the next one's first word changed": (
        fork("Tea is out. Milk is in.|", "Milk is in.|", "Tea is out. Cream is in.|"),
        "Cream is in.|",
        [],
    ),
    "a column put before a changed cell": (
        fork("k,v|a,1|", "k,w,v|a,x,1|", "k,v|a,5|"),
        "k,w,v|a,x,5|",
        [],
        "t.csv",
    ),
    "words added at one place": (fork("a z|", "a x z|", "a y z|"), "a y z|", OVERLAP),
    **{
        f"sentences added at one place: {name}": (fork(*(f"{t}|" for t in texts)), f"{both}|", [])
        for name, (*texts, both) in {
            "last": ("One.", "One. Two.", "One. Six!", "One. Two. Six!"),
            "first": ("One.", "Two. One.", "Six. One.", "Two. Six. One."),
            "within": ("A. Z.", "A. B. C. Z.", "A. D. Z.", "A. B. C. D. Z."),
            "unfinished": ("One.", "One. Two.", "One. Then", "One. Two. Then"),
            "Chinese": ("好。", "好。走吧。", "好。等等。", "好。走吧。等等。"),
        }.items()
    },
    "the same sentence added, and more": (
        fork("A.|", "A. B. C.|", "A. B. D.|"),
        "A. B. D.|",
        OVERLAP,
    ),
    "cells of a CSV with semicolons": (
        fork("n;a;b|x;1,5;2|", "n;a;b|x;2,5;2|", "n;a;b|x;1,5;7|"),
        "n;a;b|x;2,5;7|",
        [],
        "t.csv",
    ),
    "no made-up decimal in such a CSV": (
        fork("x;1,5|", "x;2,5|", "x;1,7|"),
        "x;1,7|",
        OVERLAP,
        "t.csv",
    ),
    "an empty column added, and a cell filled": (
        fork("¦k¦v¦|¦-¦-¦|¦a¦ ¦|", "¦k¦v¦ ¦|¦-¦-¦-¦|¦a¦ ¦ ¦|", "¦k¦v¦|¦-¦-¦|¦a¦ 5 ¦|"),
        "¦k¦v¦ ¦|¦-¦-¦-¦|¦a¦ 5 ¦ ¦|",
        [],
    ),
    "a column removed, and another's cell changed": (
        fork("k,a,b|x,0,0|", "k,b|x,0|", "k,a,b|x,0,5|"),
        "k,b|x,5|",
        [],
        "t.csv",
    ),
    "a column removed, and its cell changed": (
        fork("k,a,b|x,0,0|", "k,a,b|x,5,0|", "k,b|x,0|"),
        "k,b|x,0|",
        OVERLAP,
        "t.csv",
    ),
    "two columns added": (
        fork("k,v|x,0|", "k,v,a|x,0,1|", "k,v,b|x,0,2|"),
        "k,v,a,b|x,0,1,2|",
        [],
        "t.csv",
    ),
    "a tick, and another task in its place": (
        fork("- [ ] call the bank|", "- [x] call the bank|", "- [ ] fix the bike|"),
        "- [ ] fix the bike|",
        OVERLAP,
    ),
    "a cell, and another row in its place": (
        fork("¦plum¦1¦2¦|", "¦plum¦1¦9¦|", "¦melon¦7¦2¦|"),
        "¦melon¦7¦2¦|",
        OVERLAP,
    ),
    "a cell, and the row's name": (
        fork("¦plum¦1¦2¦|", "¦plum¦1¦9¦|", "¦Plum¦1¦2¦|"),
        "¦Plum¦1¦9¦|",
        [],
    ),
    "columns swapped, where a row's cells are equal": (
        fork("k,a,b|x,0,0|", "k,b,a|x,0,0|", "k,a,b|x,5,0|"),
        "k,b,a|x,0,5|",
        [],
        "t.csv",
    ),
    "two empty columns added": (
        fork("¦k¦|¦-¦|¦x¦|", "¦k¦a¦|¦-¦-¦|¦x¦ ¦|", "¦k¦b¦|¦-¦-¦|¦x¦ ¦|"),
        "¦k¦a¦b¦|¦-¦-¦ --- ¦|¦x¦ ¦ ¦|",
        [],
    ),
    "the last sentence removed, and one added after it": (
        fork("One. Two.|", "One.|", "One. Two. Six.|"),
        "One. Six.|",
        [],
    ),
    **{
        f"a paragraph broken in two, and {name}": (
            fork("We met Monday. It costs 50.|", *order(["We met Monday.||It costs 50.|", edited])),
            both,
            [],
        )
        for name, edited, both, order in [
            ("its start", "We met Friday. It costs 50.|", "We met Friday.||It costs 50.|", list),
            ("its end", "We met Monday. It costs 60.|", "We met Monday.||It costs 60.|", list),
            (
                "the break",
                "We met Monday. Tea costs 50.|",
                "We met Monday.||Tea costs 50.|",
                reversed,
            ),
            (
                "more",
                "We met Monday. It costs 50. Pay.|",
                "We met Monday.||It costs 50. Pay.|",
                list,
            ),
            ("less", "We met Monday.|", "We met Monday.|", reversed),
        ]
    },
    "a paragraph broken alike by two of three": (
        fork(
            "t|We met. It costs 50.|",
            "t|We met.|It costs 50.|",
            "T|We met.|It costs 50.|",
            "u|t|We met. It costs 50.|",
        ),
        "u|T|We met.|It costs 50.|",
        [],
    ),
    "three writers of one line": (
        fork("a - b - c|", "A - b - c|", "a - B - c|", "a - b - C|"),
        "A - B - C|",
        [],
    ),
    "a merged line is edited again": (
        history(
            ((), "a - b - c|"),
            ((0,), "A - b - c|"),
            ((0,), "a - B - c|"),
            ((1, 2), "X - B - c|"),
            ((1, 2), "A - B - C|"),
        ),
        "X - B - C|",
        [],
    ),
    "padding against a change": (
        fork(
            "¦ k ¦ v ¦|¦ - ¦ - ¦|¦ a ¦ 1 ¦|¦ b ¦ 2 ¦|",
            "¦ k ¦ v ¦|¦ - ¦ - ¦|¦ a ¦ 1 ¦|¦ b ¦ 3 ¦|",
            "¦ k ¦ v     ¦|¦ - ¦ ----- ¦|¦ a ¦ seven ¦|¦ b ¦ 2     ¦|",
        ),
        "¦ k ¦ v     ¦|¦ - ¦ ----- ¦|¦ a ¦ seven ¦|¦ b ¦ 3 ¦|",
        [],
    ),
    "spacing against a deletion": (fork("a|b c|d|", "a|d|", "a|b  c |d|"), "a|d|", []),
}

BOARD = "## Todo|{}- [ ] paint||## Doing|{}|## Done|"
DIET = "## Allowed|- tea||{}## End|"
TABLE = "¦ k ¦ v ¦|¦ - ¦ - ¦|¦ a ¦ 1 ¦|"
BLOCKS = {
    "the later rewrite is the longer": (
        fork("a|b|c|z|", "a|u|z|", "a|p|q|r|z|"),
        "a|p|q|r|z|",
        OVERLAP,
    ),
    "a rewrite of fewer lines wins whole": (
        fork("a|b|c|d|z|", "a|p|q|r|s|z|", "a|u|v|d|z|"),
        "a|u|v|d|z|",
        OVERLAP,
    ),
    "what follows a blank line is no tail": (
        fork("a|b|c|", "a|p|q||new|", "a|u|v|"),
        "a|u|v||new|",
        OVERLAP,
    ),
    "what follows an alike line is no tail": (
        fork(
            "due on Monday|bring the slides|",
            "due on Friday|bring the cake|new|",
            "due on Sunday|bring the dog|",
        ),
        "due on Sunday|bring the dog|new|",
        OVERLAP,
    ),
    "the same block, in one save and in two": (
        history(((), "t|"), ((0,), "T|x|"), ((1,), "T|x|y|"), ((0,), "t|x|y|")),
        "T|x|y|",
        [],
    ),
    "one insertion inside the other": (fork("t|", "t|x|", "t|x|y|"), "t|x|x|y|", []),
    "the same block, and then an edit to one copy": (
        history(
            ((), "t|"),
            ((0,), "t|- [ ] x|"),
            ((0,), "t|- [ ] x|u|"),
            ((0,), "T|- [ ] x|"),
            ((3,), "T|- [x] x|"),
        ),
        "T|- [x] x|- [ ] x|u|",
        [],
    ),
    "a card moved, and reworded": (
        fork(
            BOARD.format("- [ ] tiles|", ""),
            BOARD.format("", "- [ ] tiles|"),
            BOARD.format("- [ ] tiles (blue)|", ""),
        ),
        BOARD.format("", "- [ ] tiles (blue)|"),
        [],
    ),
    "a card moved and ticked, and reworded": (
        fork(
            BOARD.format("- [ ] tiles|", ""),
            BOARD.format("", "- [x] tiles|"),
            BOARD.format("- [ ] tiles (blue)|", ""),
        ),
        BOARD.format("", "- [x] tiles (blue)|"),
        [],
    ),
    "a card moved and dated, and reworded": (
        fork(
            BOARD.format("- [ ] get new tiles|", ""),
            BOARD.format("", "- [x] get new tiles @May|"),
            BOARD.format("- [ ] buy new tiles|", ""),
        ),
        BOARD.format("", "- [x] buy new tiles @May|"),
        [],
    ),
    "rewritten steps that open alike": (
        fork(
            "Step one: boil water|Step two: add pasta|",
            "Step one: preheat oven|Step two: grease a tin|Then bake|",
            "Step one: chop onions|Step two: fry them|",
        ),
        "Step one: chop onions|Step two: fry them|",
        OVERLAP,
    ),
    "a new card stays in its lane": (
        fork("## A|1|2|3|## B|", "## A|## B|1|2|3|", "## A|1|2|3|new|## B|"),
        "## A|new|## B|1|2|3|",
        [],
    ),
    "a new line goes with its section": (
        fork(
            "## A|a||## B|b||## C|c||", "## B|b||## C|c||## A|a||", "## A|a|new||## B|b||## C|c||"
        ),
        "## B|b||## C|c||## A|a|new||",
        [],
    ),
    "a line under a deleted heading": (
        fork(DIET.format("## No|- nuts||"), DIET.format(""), DIET.format("## No|- nuts|- fish||")),
        DIET.format("## No|- fish|"),
        DELETED,
    ),
    "a line under a deleted item, under a deleted heading": (
        fork("t|## A|- x|  - y|## B|", "t|## A|- x|  - y|  - z|## B|", "t|## B|"),
        "t|## A|- x|  - z|## B|",
        DELETED,
    ),
    "a line under one of several like headings": (
        fork("## E|1|## E|2|", "## E|2|", "## E|1|new|## E|2|"),
        "## E|new|## E|2|",
        DELETED,
    ),
    "a line in a deleted code block": (
        fork("t|```|# a|```|u|", "t|u|", "t|```|# a|b|```|u|"),
        "t|```|b|```|u|",
        DELETED,
    ),
    **{
        f"added at one place: {name}": (fork(base, base + first, base + last), base + both, [])
        for name, (base, first, last, both) in {
            "a section and a line": ("## Yes|a|", "|## No|x|", "y|", "y||## No|x|"),
            "a line and a section each": (
                "## A|",
                "x||## B|b|",
                "y||## C|c|",
                "x|y||## B|b||## C|c|",
            ),
            "a label and an item": ("- a|", "Forbidden:|- x|", "- y|", "- y|Forbidden:|- x|"),
            "an item and a child": ("- a|", "- x|", "  - y|", "  - y|- x|"),
            "a paragraph and a row": (TABLE, "|x|", "¦ b ¦ 2 ¦|", "¦ b ¦ 2 ¦||x|"),
            "a row and a paragraph each": (TABLE, "¦b¦||x|", "¦c¦||y|", "¦b¦|¦c¦||x||y|"),
            "code and a line": ("t|", "```|# x|```|", "y|", "```|# x|```|y|"),
            "paragraphs": ("t||", "x||x2||", "y||", "x||x2||y||"),
        }.items()
    },
    "a child added, and its item indented": (
        fork("- a|- b|", "- a|  - b|", "- a|- b|  - c|"),
        "- a|  - b|  - c|",
        OVERLAP,
    ),
    "two footnotes with one number": (
        fork("a|b|", "a[^1]|b|[^1]: x|", "a|b[^1]|[^1]: y|"),
        "a[^1]|b[^1]|[^1]: x|[^1]: y|",
        OVERLAP,
    ),
    "a line under a renamed heading": (fork("## A|x|", "## B|x|", "## A|x|y|"), "## B|x|y|", []),
    "a line in a section that another replaced": (
        fork("## No|nuts|", "## Buy|tea|", "## No|nuts|fish|"),
        "## Buy|tea|fish|",
        DELETED,
    ),
    **{
        f"a line under a deleted {kind}": (
            fork(
                f"{kept}|- tea||{gone}|- nuts|",
                f"{kept}|- tea|",
                f"{kept}|- tea||{gone}|- nuts|- fish|",
            ),
            f"{kept}|- tea|{gone}|- fish|",
            DELETED,
        )
        for kind, kept, gone in [
            ("underlined heading", "Allowed|=====", "Forbidden|====="),
            ("bold line", "**Allowed**", "**Forbidden**"),
            ("label", "Allowed:", "Forbidden:"),
            ("callout", "> [!tip] Allowed", "> [!danger] Forbidden"),
        ]
    },
    "a column among equal cells, and a value": (
        fork("k,a,b|x,0,0|", "k,a,b|x,5,0|", "k,n,a,b|x,0,0,0|"),
        "k,n,a,b|x,0,5,0|",
        [],
        "t.csv",
    ),
    "a column and a row, with semicolons": (
        fork("k;v|a;1|", "k;v|a;1|b;2|", "k;w;v|a;x;1|"),
        "k;w;v|a;x;1|b;2|",
        OVERLAP,
        "t.csv",
    ),
    "a column and a row": (
        fork(TABLE, "¦ k ¦ v ¦ w ¦|¦ - ¦ - ¦ - ¦|¦ a ¦ 1 ¦ x ¦|", TABLE + "¦ b ¦ 2 ¦|"),
        "¦ k ¦ v ¦ w ¦|¦ - ¦ - ¦ - ¦|¦ a ¦ 1 ¦ x ¦|¦ b ¦ 2 ¦|",
        OVERLAP,
    ),
    "a column and a row in a CSV": (
        fork("k,v|a,1|", "k,v|a,1|b,2|", "k,w,v|a,x,1|"),
        "k,w,v|a,x,1|b,2|",
        OVERLAP,
        "t.CSV",
    ),
    "a new heading over old lines, and a line among those": (
        fork("# A|a|b|c|", "# A|a|# B|b|c|", "# A|a|b|new|c|"),
        "# A|a|# B|b|new|c|",
        [],
    ),
    "a new paragraph, and a heading over the next one": (
        fork("# A|one||two|", "# A|one|## B||two|", "# A|one||new||two|"),
        "# A|one||new|## B||two|",
        [],
    ),
    "a new heading over a line that the other moved along with its neighbour": (
        fork("x|y|# A|p|q|r|", "# A|p|q|r|x|y|", "x|## B|y|# A|p|q|r|"),
        "# A|p|q|r|x|## B|y|",
        [],
    ),
    "a renamed column and a row": (
        fork(TABLE, TABLE.replace("v", "n"), TABLE + "¦ b ¦ 2 ¦|"),
        TABLE.replace("v", "n") + "¦ b ¦ 2 ¦|",
        [],
    ),
}


def keys(*versions):
    return fork(*map(front, versions))


DAY = "Created {}||## Tasks|{}|## Log|{}"
PROPERTIES = {
    "inline lists": (
        keys("t: [a]|", "t: [a, b, x]|", 't: [a, "x", c]|'),
        front('t: [a, b, "x", c]|'),
        [],
    ),
    "an inline list made a block": (
        keys("t: [a, z]|", "t:|  - a|  - b|", "t: [a, z, c]|"),
        front("t:|  - a|  - b|  - c|"),
        [],
    ),
    "empty lists": (keys("t: []|", "t: [b]|", "t:|  - c|"), front("t:|  - b|  - c|"), []),
    "a list with no value": (
        keys("t:|", "t:|- b|- x|", "t:|- x|- c|"),
        front("t:|- b|- x|- c|"),
        [],
    ),
    "an absent list": (keys("a: 1|", "a: 1|t: [b]|", "t: [c]|a: 1|"), front("t: [b, c]|a: 1|"), []),
    "one item replaced twice": (keys("s: [a]|", "s: [b]|", "s: [c]|"), front("s: [c]|"), OVERLAP),
    "one tag replaced twice": (
        keys("tags: [a]|", "tags: [b]|", "tags: [c]|"),
        front("tags: [b, c]|"),
        [],
    ),
    "a lone tag, and a list": (
        keys("a: 1|", "a: 1|tags: x|", "a: 1|tags:|  - y|"),
        front("a: 1|tags:|  - x|  - y|"),
        [],
    ),
    "tags with no brackets": (
        keys("tags: a b|", "tags: a b c|", "tags: a, b, d|"),
        front("tags: [a, b, c, d]|"),
        [],
    ),
    "a lone alias, and a list": (
        keys("aliases:|", "aliases: My plan|", "aliases: [Ours]|"),
        front("aliases: [My plan, Ours]|"),
        [],
    ),
    "a pair of numbers": (
        keys("at: [1, 1]|", "at: [2, 1]|", "at: [1, 3]|"),
        front("at: [1, 3]|"),
        OVERLAP,
    ),
    "a time of day": (
        keys(*(f"modified: 2027-01-02T{time}|" for time in ("08:00", "09:00", "09:30"))),
        front("modified: 2027-01-02T09:30|"),
        [],
    ),
    "a date": (
        keys(*(f"updated: 2027-01-0{n}|" for n in "123")),
        front("updated: 2027-01-03|"),
        OVERLAP,
    ),
    **{
        f"an appointment: {key}": (
            keys(*(f"{key} {n}:00|" for n in "123")),
            front(f"{key} 3:00|"),
            OVERLAP,
        )
        for key in ("due:", "time:", "interview:", "opening:", "last_note: call at")
    },
    "a template's date": (
        created(front("date: 08:00|", "# D|"), front("date: 09:00|", "# D|")),
        front("date: 09:00|", "# D|"),
        [],
    ),
    "a place on a map": (
        keys("a: 1|", "a: 1|at: [51.5, 0.1]|", "a: 1|at: [48.9, 2.4]|"),
        front("a: 1|at: [48.9, 2.4]|"),
        OVERLAP,
    ),
    "quotes against a change": (keys('t: "a"|', 't: "b"|', "t: a|"), front('t: "b"|'), []),
    "a lone link made a list": (
        keys('up: "[[A]]"|', 'up: ["[[A]]", b]|', 'up: ["[[A]]", c]|'),
        front('up: ["[[A]]", b, c]|'),
        [],
    ),
    "words of one value": (
        keys("t: a b c|", "t: A b c|", "t: a b C|"),
        front("t: a b C|"),
        OVERLAP,
    ),
    "a title above the fence": (
        fork(front("a: 1|"), "# T|" + front("a: 1|"), front("a: 1|b: 2|")),
        "# T|" + front("a: 1|b: 2|"),
        [],
    ),
    "a fence deleted": (
        fork(front("a: 1|"), front("a: 1|b: 2|"), "---|a: 1|body|"),
        "---|a: 1|b: 2|body|",
        [],
    ),
    "frontmatter deleted, and a key added": (
        fork(front("a: 1|"), "body|", front("a: 1|b: 2|")),
        front("b: 2|"),
        [],
    ),
    "a block put back on top, and a new one made": (
        fork(
            "T|" + front("a: 1|"), front("a: 1|", "T|body|"), front("b: 2|", "T|" + front("a: 1|"))
        ),
        front("a: 1|b: 2|", "T|body|"),
        [],
    ),
    "a template with other times": (
        created(DAY.format("08:00", "- x|", ""), DAY.format("09:30", "- y|", "z|")),
        DAY.format("09:30", "- x|- y|", "z|"),
        [],
    ),
    "a blank template, made later": (
        history(
            ((), DAY.format("08:00", "", "")),
            ((0,), DAY.format("08:00", "- x|", "")),
            ((), DAY.format("09:30", "", "")),
        ),
        DAY.format("09:30", "- x|", ""),
        [],
    ),
    "a template's log entries keep their times": (
        created(
            DAY.format("08:00", "", "pill at 08:05|"), DAY.format("20:00", "", "pill at 20:05|")
        ),
        DAY.format("20:00", "", "pill at 08:05|pill at 20:05|"),
        [],
    ),
    "a template's property, set before the other made it": (
        history(
            ((), front("created: 08:00|mood: none|")),
            ((0,), front("created: 08:00|mood: good|")),
            ((), front("created: 09:30|mood: none|")),
        ),
        front("created: 09:30|mood: good|"),
        [],
    ),
    "a template with a footer, and a task done": (
        created(
            "# D|## A|- [x] run|x||Created at 08:00|", "# D|## A|- [ ] run|y||Created at 09:00|"
        ),
        "# D|## A|- [x] run|x|y||Created at 09:00|",
        [],
    ),
    "a time that is the whole note": (
        created("Last pill 08:00|", "Last pill 09:00|"),
        "Last pill 09:00|",
        CREATED,
    ),
    "an opening that was typed bit by bit": (
        history(((), "# D"), ((), "# Da"), ((0,), "# Day|x|"), ((1,), "# Day|y|")),
        "# Day|x|y|",
        [("both-created", (2, 3))],
    ),
}

CARDS = '{{"nodes":[{}],"edges":[]}}'
JSON = {
    "keys": (
        fork('{"a":1,"b":1.10}', '{"a":2,"b":1.10}', '{"a":1,"b":1.10,"c":null}'),
        '{"a":2,"b":1.10,"c":null}',
        [],
    ),
    "one key": (
        fork('{"a":1,"b":1}', '{"a":2,"b":2}', '{"a":true,"b":1}'),
        '{"a":true,"b":2}',
        OVERLAP,
    ),
    "cards": (
        fork(
            *map(
                CARDS.format,
                (
                    '{"id":"o","x":0,"y":0}',
                    '{"id":"o","x":1,"y":0},{"id":"l"}',
                    '{"id":"o","x":0,"y":2},{"id":"r"}',
                ),
            )
        ),
        CARDS.format('{"id":"o","x":1,"y":2},{"id":"l"},{"id":"r"}'),
        [],
    ),
    "a card deleted, and moved later": (
        fork(*map(CARDS.format, ('{"id":"o","x":0}', "", '{"id":"o","x":1}'))),
        CARDS.format('{"id":"o","x":1}'),
        OVERLAP,
    ),
    "a list without ids": (fork('{"a":[1]}', '{"a":[1,2]}', '{"a":[1,3]}'), '{"a":[1,3]}', OVERLAP),
    "indentation": (
        fork("{}", '{"a":[1]}', '{|\t"b": "é"|}|'),
        '{|\t"a": [|\t\t1|\t],|\t"b": "é"|}|',
        [],
    ),
    "created apart": (created('{"a":1}', '{"b":2}'), '{"a":1,"b":2}', []),
    "not valid": (fork("{}", '{"a":1}', '{"b":NaN}'), '{"b":NaN}', OVERLAP),
    "the last write wins the key": (
        history(((), '{"a":0}'), ((0,), '{"a":1}'), ((0,), '{"a":2}'), ((1,), '{"a":1,"b":1}')),
        '{"a":2,"b":1}',
        OVERLAP,
    ),
}

CASES = LINES | REPEATS | FORMS | CREATIONS | FRONTMATTER | WORDS | BLOCKS | PROPERTIES
CASES |= {f"JSON: {name}": (*case, "a.canvas") for name, case in JSON.items()}
