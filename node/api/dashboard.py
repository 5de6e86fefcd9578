"""The dashboard's files, and the operations that only its page needs."""

from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from node.api.fixes import offers
from node.api.operations import Count, Json, Operation
from node.daemon.node import Node
from protocol.rules import RULES
from protocol.scoring import FLAG_BELOW, QUARANTINE_BELOW, Finding

_STATIC = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_TREND_POINTS = 40


def routes() -> list[web.RouteDef]:
    """List a route for each file, so that no request can name a path."""
    files = [f"/{file.name}" for file in _STATIC.iterdir() if file.suffix in _TYPES]
    return [web.get(path, serve_file) for path in ("/", *files)]


async def serve_file(request: web.Request) -> web.Response:
    file = _STATIC / (request.path.removeprefix("/") or "index.html")
    return web.Response(body=file.read_bytes(), content_type=_TYPES[file.suffix], charset="utf-8")


async def health(node: Node) -> Json:
    """Give each member's latest findings and its scores, oldest first. Asks no peer."""
    parts = await node.parts()
    members = {}
    for member in list(parts.membership.roster.members):
        latest = parts.health.latest.get(member)
        rows = reversed(parts.health.archive.history(member, _TREND_POINTS))
        members[member] = {
            "findings": list(map(_explained, latest.verdict.findings if latest else ())),
            "trend": [{"time": row.time, "score": row.score} for row in rows],
            "offers": await offers(node, member),
        }
    return {"members": members, "flag_below": FLAG_BELOW, "quarantine_below": QUARANTINE_BELOW}


def _explained(finding: Finding) -> dict[str, Any]:
    rule = RULES[finding.rule]
    advice = {name: getattr(rule, name) for name in ("reason", "fix", "repair", "is_loss")}
    return msgspec.structs.asdict(finding) | advice


async def activity(node: Node, limit: Count = 50) -> Json:
    """Give the latest edits from history, and this run's other events. Both are newest first."""
    parts = await node.parts()
    edits = await parts.worker.call(lambda vault: vault.activity(limit))
    for edit in edits:
        edit.node = parts.membership.roster.label(edit.node)
    return {"edits": edits, "events": list(reversed(node.feed.news))}


READING: list[Operation] = [health, activity]
