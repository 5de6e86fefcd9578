"""Real SQLite databases in the vault."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from protocol.errors import LoremeshError
from tests.support.nodes import wait_for
from tests.support.vaults import meet


def connect(replica, name="data.db", mode="WAL"):
    database = sqlite3.connect(replica.folder / name, isolation_level=None)
    database.execute(f"PRAGMA journal_mode = {mode}")
    database.execute("CREATE TABLE IF NOT EXISTS t (x)")
    return closing(database)


def add(database, count):
    database.executemany("INSERT INTO t VALUES (?)", zip(range(count)))


def retried(replica):
    """A git process that is just starting has the test's own files open for a moment."""
    wait_for(lambda: replica.vault.retry_held() or not replica.settle([]).held)
    return replica


def rows(database):
    return database.execute("SELECT count(*) FROM t").fetchone()[0]


@pytest.mark.parametrize("name", ["data.db", "data"])
@pytest.mark.parametrize("mode", ["WAL", "DELETE", "PERSIST"])
def test_a_database_goes_only_when_it_is_closed_and_its_side_files_never(a, b, name, mode):
    with connect(a, name, mode) as database:
        add(database, 40)
    meet(retried(a.settle()), b)
    with connect(a, name, mode) as database:
        add(database, 20)
        meet(a.wait(60), b)
        assert (a.held, list(b.files)) == ({name: "database"}, [name])
        assert a.vault.unwritten() == []
        with pytest.raises(LoremeshError, match="in use"):
            a.vault.release(name)
        with connect(b, name, mode) as copy:
            assert rows(copy) == 40
        meet(b.settle(), a)
        assert rows(database) == 60
    meet(retried(a), b)
    with connect(b, name, mode) as copy:
        assert (rows(copy), a.held, a.conflicts) == (60, {}, [])


def test_a_database_is_not_replaced_under_its_reader(a, b):
    with connect(a, mode="DELETE") as database:
        add(database, 40)
    meet(retried(a.settle()), b)
    with connect(b, mode="DELETE") as reader:
        with connect(a, mode="DELETE") as database:
            add(database, 20)
        b.receive(a.settle())
        assert (b.settle([]).held, rows(reader)) == ({"data.db": "database"}, 40)
        assert b.vault.unwritten() == ["data.db"]  # so `sync` fails
    with connect(retried(b), mode="DELETE") as reader:
        assert (b.held, rows(reader)) == ({}, 60)


def test_rows_that_a_crash_left_in_the_log_keep_it_held(a, b):
    with connect(b) as database:
        add(database, 40)
        for name in ("data.db", "data.db-wal"):
            shutil.copy(b.folder / name, a.folder)
    assert (a.settle().held, a.commits) == ({"data.db": "database"}, 0)


def test_an_encrypted_database_is_known_by_its_side_files(a, b):
    with connect(b) as database:
        add(database, 40)
        for name in ("data.db-shm", "data.db-wal"):
            shutil.copy(b.folder / name, a.folder)
    a.save("data.db", bytes(range(256)) * 16)  # as SQLCipher's, it starts with a salt
    assert (a.held, a.commits) == ({"data.db": "database"}, 0)


def test_a_note_that_is_named_like_a_side_file_syncs(a, b):
    meet(a.save("travel-journal", "day one\n").save("travel", "plans\n"), b)
    assert b.files == a.files
