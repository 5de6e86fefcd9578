"""Stored reports: each member's latest on itself, and a bounded history."""

import logging
import sqlite3
from contextlib import suppress
from pathlib import Path

import msgspec

from protocol.errors import PeerError
from protocol.reports import Opened, open_report
from protocol.signing import Signed
from vault.store.index import is_corruption, remove_index

log = logging.getLogger("health")
KEPT_PER_NODE = 100
_LATEST = """SELECT signed FROM reports WHERE id IN
    (SELECT max(id) FROM reports WHERE subject = checker GROUP BY subject)"""


class ReportRow(msgspec.Struct, frozen=True):
    subject: str
    checker: str
    time: float
    score: int
    findings: int


class Archive:
    def __init__(self, path: Path) -> None:
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self.close()
            remove_index(path)  # members send their latest again
            self._open(path)

    def _open(self, path: Path) -> None:
        self._rows = sqlite3.connect(path)
        self._rows.executescript(
            """PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -256;
            CREATE TABLE IF NOT EXISTS reports (id INTEGER PRIMARY KEY, subject TEXT, checker TEXT,
                time REAL, score INTEGER, findings INTEGER, signed BLOB);
            CREATE INDEX IF NOT EXISTS reports_by_node ON reports (subject, checker);"""
        )
        self._rows.execute(_LATEST).fetchall()  # damage shows only where a page is read

    def close(self) -> None:
        self._rows.close()

    def add(self, opened: Opened) -> None:
        verdict, pair = opened.report.verdict, (opened.subject_id, opened.checker_id)
        facts = (opened.report.time, verdict.score, len(verdict.findings))
        try:
            with self._rows:
                self._rows.execute(
                    "INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (*pair, *facts, msgspec.json.encode(opened.signed)),
                )
                self._rows.execute(
                    """DELETE FROM reports WHERE id IN (SELECT id FROM reports
                    WHERE subject = ? AND checker = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                    (*pair, KEPT_PER_NODE),
                )
        except sqlite3.Error as error:
            log.warning("A report could not be stored: %s", error)

    def latest(self) -> dict[str, Opened]:
        found = {}
        for (data,) in self._rows.execute(_LATEST):
            with suppress(PeerError, msgspec.DecodeError, UnicodeDecodeError):
                opened = open_report(msgspec.json.decode(data, type=Signed))
                found[opened.subject_id] = opened
        return found

    def history(self, subject: str | None, limit: int) -> list[ReportRow]:
        """List the reports on one node or on all, newest first."""
        query = """SELECT subject, checker, time, score, findings FROM reports
            WHERE ?1 IS NULL OR subject = ?1 ORDER BY time DESC LIMIT ?2"""
        return [ReportRow(*row) for row in self._rows.execute(query, (subject, limit))]
