"""A signed report as `check` and `verify` print it."""

from typing import Any

from protocol.reports import Opened
from protocol.versions import spell


def summary_of(opened: Opened) -> dict[str, Any]:
    report = opened.report
    return {
        "subject": report.subject,
        "subject_id": opened.subject_id,
        "checker": report.checker,
        "checker_id": opened.checker_id,
        "time": report.time,
        "spec_version": spell(opened.evidence.spec_version),
        "score": report.verdict.score,
        "phases": report.verdict.phases,
        "findings": report.verdict.findings,
    }
