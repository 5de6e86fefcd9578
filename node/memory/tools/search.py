"""The search that spans private memory and the vault."""

import textwrap
from typing import Annotated, Literal

from msgspec import Meta

from node.memory.search.finding import Hit
from node.memory.tools.call import Call, Reply
from node.memory.tools.reach import own_folders, warn_of
from node.memory.workspace.reading import read_or_empty
from protocol.workspace_limits import QUERY_CHARS, SEARCH_HITS
from vault.history.last_author import Catalog

Query = Annotated[
    str, Meta(description="A question or plain words, in any language", max_length=QUERY_CHARS)
]
MostHits = Annotated[int, Meta(description="Most hits", ge=1, le=SEARCH_HITS)]


def search(
    call: Call,
    query: Query,
    limit: MostHits = 10,
    scope: Annotated[Literal["all", "private", "shared"], Meta(description="Where")] = "all",
) -> Reply:
    elsewhere = {} if scope == "shared" else own_folders(call)
    hits, all_words, problems = call.agent.library.search(
        query, limit, None if scope == "all" else scope, elsewhere
    )
    warn_of(call, "Not searched", problems)
    authors = Catalog(call.home.index).authors([h.path for h in hits if h.scope == "shared"])
    for hit in hits:
        hit.node = (hit.scope == "shared" and authors.get(hit.path)) or call.config.name
    lines = [_described(hit) for hit in hits]
    if not all_words:
        lines.insert(0, "Nothing has all of those words. These have some:")
    return Reply("\n".join(lines) or "Nothing found.", {"hits": hits, "all_words": all_words})


def lore_search(call: Call, query: Query, limit: MostHits = 10) -> Reply:
    """Search the notes that the other members have too, which a group chat may see."""
    from node.memory.tools.lore import stays_here

    hits = [
        hit
        for hit in search(call, query, limit, "shared").data["hits"]
        if not stays_here(call, hit.path, read_or_empty(call.agent.vault / hit.path))
    ]
    return Reply("\n".join(map(_described, hits)) or "Nothing found.", {"hits": hits})


def _described(hit: Hit) -> str:
    """The hit as text. Every quoted line is indented, so that none can pass for another hit."""
    about = f"{hit.scope}, last written by {hit.node}, {hit.modified:%Y-%m-%d}, line {hit.line}"
    return f"{hit.path} ({about})\n{textwrap.indent(hit.snippet, '  ')}".rstrip()
