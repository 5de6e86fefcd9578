import os
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from node.memory.search.periods import periods_in


def paths(tool, query, **options):
    return [hit["path"] for hit in tool("search", query=query, **options)["hits"]]


def test_languages(tool, vault):
    (vault / "zh.md").write_text("我们明天要部署新的数据库服务器，用Postgres版本。")
    (vault / "ru.md").write_text("Ёлка стоит возле серверов с резервными копиями.")
    (vault / "fr.md").write_text("Le café opens; deploying soon")
    for query in ("部署", "数据库", "库", "postgres", "部署数据库"):
        assert paths(tool, query, scope="shared") == ["zh.md"], query
    for query in ("елка", "СЕРВЕР", "резервная копия"):
        assert paths(tool, query, scope="shared") == ["ru.md"], query
    (vault / "more.md").write_text("データベース 데이터 हिन्दी ภาษาไทย")
    for query in ("ベース", "데이터", "हिन्दी", "ไทย"):
        assert paths(tool, query, scope="shared") == ["more.md"], query
    assert paths(tool, "CAFE deployed", scope="shared") == ["fr.md"]
    assert tool("search", query="部署")["hits"][0]["snippet"] == (vault / "zh.md").read_text()


def test_ranking_scopes_and_partial_matches(tool, vault, workspace):
    (vault / "kumquat.md").write_text("kumquat jam")
    (vault / "aside.md").write_text("word " * 9000 + "a kumquat at the end")
    (workspace / "memory/archive/old.md").write_text("a kumquat once, among other words")
    assert paths(tool, "kumquat") == ["kumquat.md", "memory/archive/old.md", "aside.md"]
    assert paths(tool, "kumquat", scope="private") == ["memory/archive/old.md"]
    assert paths(tool, "where is the kumquat jam?")[0] == "kumquat.md"
    assert tool("search", query="where is the kumquat jam?")["all_words"]
    partial = tool("search", query="kumquat zeppelin", limit=1)
    assert (len(partial["hits"]), partial["all_words"]) == (1, False)


def test_any_query_is_text(tool, vault):
    (vault / "a.md").write_text('use C++ NOT "near" body:thing at 10.0.0.1')
    for query in ("NOT", '"near', "body:thing", "C++*", "10.0.0.1", "-thing", "NEAR("):
        assert paths(tool, query, scope="shared") == ["a.md"], query

    @given(st.text(st.sampled_from("\"*^:()-+\0\\' {}#.서中я\u0301a")))
    def never_fails(query):
        assert set(paths(tool, query, scope="shared")) <= {"a.md"}

    never_fails()


def test_changes_are_noticed_and_the_index_is_disposable(cli, home, vault):
    def search(word):
        return [hit["path"] for hit in cli("search", word, "--json")["hits"]]

    (vault / "a.md").write_text("aaaa")
    assert search("aaaa") == ["a.md"]
    (vault / "a.md").write_text("bbbb")
    assert (search("aaaa"), search("bbbb")) == ([], ["a.md"])
    for file in home.memory.glob("search*.db*"):
        file.unlink()
    (home.memory / "search-2.db").write_bytes(b"not a database" * 100)
    assert search("bbbb") == ["a.md"]
    assert os.listdir(vault) == ["a.md"]


def test_odd_files_do_not_stop_it(tool, vault):
    os.mkfifo(vault / "pipe.md")
    (vault / ".obsidian").mkdir()
    (vault / ".obsidian/a.md").write_text("marrow")
    (vault / "latin.md").write_bytes(b"caf\xe9 marrow\r\n")
    assert paths(tool, "marrow") == ["latin.md"]


def write(folder, notes):
    for name, text in notes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


FORMS_AND_LOOKALIKES = [
    ("서울", "내일 서울에서 회의를 합니다", "서쪽 울타리"),
    ("회의는", "주간회의를 합니다", "사회 문제"),
    ("책을", "책이 많다", "사과를 먹었다"),
    ("Dropbox", "사진은 Dropbox에 있다", "drop a box"),
    ("काम", "आज काम है", "पानी कम है"),
    ("كتب", "كَتَبَ الولد", "كلب"),
    ("שָׁלוֹם", "שלום לך", "שלם"),
    ("ไม้", "ต้นไม้ใหญ่", "ไม่ไป"),
    ("ﾊﾞｽ", "バスで行く", "パスで行く"),
    ("strasse lodz", "Straße in Łódź", "street"),
    ("cafe\u0301", "Café™", "cage"),
    ("C++", "Prefers C++17.", "Vitamin C, C# and plan C"),
    ("c#?", "Uses (C#) at work", "Vitamin C\n# Plan C++"),
    ("notepad", "Opens Notepad++", "a note pad"),
    (".NET", "runs on `.NET` 8", "a fishing net at example.net"),
    ("node.js", "needs Node.js", "a node, and some js"),
    ("buy", "She bought it", "a bough"),
    ("Mira's", "ask Mira", "it's"),
]


def test_a_word_finds_its_other_forms_and_not_its_lookalikes(tool, vault):
    for query, form, lookalike in FORMS_AND_LOOKALIKES:
        write(vault, {"1.md": lookalike, "2.md": form})
        assert paths(tool, query, scope="shared") == ["2.md"], query


def test_a_name_beats_an_accident(tool, vault):
    write(vault, {f"{n}.md": "Control the control plane. " * 3 for n in range(60)})
    write(vault, {"books/Out of Control.md": "By Kevin Kelly.", "plan.md": "", "plan.txt": ""})
    write(vault, {"log.md": "Who knows?\n\n\nI wrote it out.\nx\ny\nz\nIt is under control."})
    hits = tool("search", query="who wrote Out of Control?")["hits"]
    assert (hits[0]["path"], hits[0]["snippet"]) == ("books/Out of Control.md", "By Kevin Kelly.")
    assert paths(tool, "plan.txt") == ["plan.txt"]


def test_small_words_count_in_a_saying_and_as_names(tool, vault):
    write(vault, {f"{n}.md": "disk disk disk; she said" for n in range(60)})
    write(vault, {"full.md": "It ran out of disk.", "will.md": "Will said no."})
    assert paths(tool, "out of disk", scope="shared")[0] == "full.md"
    assert paths(tool, "what did Will say?", scope="shared")[0] == "will.md"
    assert paths(tool, "no", scope="shared") == ["will.md"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_hit_quotes_whole_lines_and_says_where_and_when(tool, cli, vault, end):
    filler = [f"Line {n} of no interest at all." for n in range(900)]
    lines = [*filler, "", "Where is the spare key?", "Under the blue pot.", *filler]
    write(vault, {"long.md": "\ufeff" + end.join(lines)})
    os.utime(vault / "long.md", (0, datetime(2026, 3, 1, 12).timestamp()))
    [hit] = tool("search", query="spare key", scope="shared")["hits"]
    assert (hit["line"], hit["modified"][:19]) == (902, "2026-03-01T12:00:00")
    assert "Where is the spare key?\nUnder the blue pot." in hit["snippet"]
    assert set(hit["snippet"].split("\n")) <= set(lines)
    assert "2026-03-01, line 902)\n  Line 898" in cli("search", "spare key", "--scope", "shared")


def test_a_very_long_line_is_quoted_where_it_matches(tool, vault):
    write(vault, {"a.md": "Top\n" + "Some words. " * 3000 + "The quince is ripe. " + "x" * 9000})
    [hit] = tool("search", query="quince")["hits"]
    assert hit["line"] == 2 and "The quince is ripe." in hit["snippet"]
    assert len(hit["snippet"]) <= 1000


def test_a_long_file_does_not_crowd_out_the_others(tool, vault):
    write(vault, {"long.md": ("quince " * 900 + "\n\n") * 220, "short.md": "one quince, at last"})
    assert sorted(paths(tool, "quince")) == ["long.md", "short.md"]


def test_a_very_common_word_still_finds_the_notes_about_it(tool, vault, monkeypatch):
    monkeypatch.setattr("node.memory.search.finding.RANKED_PASSAGES", 20)
    write(vault, {f"{n}.md": "a quince, in passing" for n in range(50)})
    write(vault, {"z.md": "# Growing quinces", "z quince jam.md": "Boil it."})
    assert set(paths(tool, "quince")[:2]) == {"z.md", "z quince jam.md"}


def test_a_date_in_the_question_finds_the_notes_of_those_days(tool, workspace, vault):
    days = [date(2024, 1, 1) + timedelta(10 * n) for n in range(40)]
    write(workspace, {f"memory/archive/{day}.md": "Cooked soup." for day in days})
    yesterday = f"memory/{date.today() - timedelta(1)}.md"
    write(workspace, {yesterday: "Mended the fence."})
    write(vault, {"old.md": "Yesterday it rained.", "b.md": "---\ndate: 2019-06-02\n---\nSoup"})
    for query in ("what did I cook on 11 March 2024?", "cooked on March 8, 2024", "2024-03-11"):
        assert paths(tool, query)[0] == "memory/archive/2024-03-11.md", query
    assert paths(tool, "soup in June 2019")[0] == "b.md"
    assert paths(tool, "what happened yesterday?")[0] == yesterday
    assert paths(tool, "what happened yesterday?", scope="shared") == ["old.md"]


def test_periods():
    def spans(query):
        periods, _ = periods_in(query, date(2026, 3, 10))
        return [tuple(str(date.fromordinal(day)) for day in period) for period in periods]

    assert spans("in February, 2024") == [("2024-02-01", "2024-02-29")]
    assert spans("03/04/2025") == [("2025-03-04",) * 2, ("2025-04-03",) * 2]
    assert {("2026-05-03",) * 2, ("2021-05-03",) * 2} <= set(spans("on 3 May"))
    assert ("2025-06-01", "2025-06-30") in spans("early June")
    assert spans("may I ask June about 9999-99-99") == []


def test_an_earlier_index_is_replaced(tool, home, vault):
    with closing(sqlite3.connect(home.memory / "search-1.db")) as earlier:
        earlier.execute("CREATE TABLE files (id, scope, path, stamp)")
    write(vault, {"a.md": "quince"})
    assert paths(tool, "quince") == ["a.md"]
    assert not list(home.memory.glob("search-1*"))
