"""The search that spans private memory and the vault."""

from typing import Annotated, Literal

from msgspec import Meta

from node.memory.tools.call import Call, Reply
from protocol.workspace_limits import QUERY_CHARS, SEARCH_HITS
from vault.history.last_author import Catalog


def search(
    call: Call,
    query: Annotated[str, Meta(description="Plain words, in any language", max_length=QUERY_CHARS)],
    limit: Annotated[int, Meta(description="Most hits", ge=1, le=SEARCH_HITS)] = 10,
    scope: Annotated[Literal["all", "private", "shared"], Meta(description="Where")] = "all",
) -> Reply:
    hits, exact = call.agent.library.search(query, limit, None if scope == "all" else scope)
    authors = Catalog(call.home.index).authors([h.path for h in hits if h.scope == "shared"])
    for hit in hits:
        hit.node = (hit.scope == "shared" and authors.get(hit.path)) or call.config.name
    lines = [f"{h.path} ({h.scope}, last written by {h.node})\n  {h.snippet}" for h in hits]
    if not exact:
        lines.insert(0, "Nothing has all of those words. These have some:")
    return Reply("\n".join(lines) or "Nothing found.", {"hits": hits, "all_words": exact})
