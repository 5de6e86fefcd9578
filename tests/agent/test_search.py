import os

from hypothesis import given
from hypothesis import strategies as st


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
    assert paths(tool, "where is the kumquat jam?") == ["kumquat.md"]
    partial = tool("search", query="kumquat zeppelin", limit=1)
    assert (len(partial["hits"]), partial["all_words"]) == (1, False)


def test_any_query_is_text(tool, vault):
    (vault / "a.md").write_text('use C++ NOT "near" body:thing at 10.0.0.1')
    for query in ("NOT", '"near', "body:thing", "C++*", "10.0.0.1", "-thing", "NEAR("):
        assert paths(tool, query, scope="shared") == ["a.md"], query

    @given(st.text(st.sampled_from("\"*^:()-+\0\\' {}中я\u0301a")))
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
    (home.memory / "search-1.db").write_bytes(b"not a database" * 100)
    assert search("bbbb") == ["a.md"]
    assert os.listdir(vault) == ["a.md"]


def test_odd_files_do_not_stop_it(tool, vault):
    os.mkfifo(vault / "pipe.md")
    (vault / ".obsidian").mkdir()
    (vault / ".obsidian/a.md").write_text("marrow")
    (vault / "latin.md").write_bytes(b"caf\xe9 marrow\r\n")
    assert paths(tool, "marrow") == ["latin.md"]
