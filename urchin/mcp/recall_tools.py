"""The tools that answer questions about history."""

from __future__ import annotations

from urchin import paths
from urchin.mcp.call import ANSWER_BYTES, Call
from urchin.recall import render
from urchin.store import Filter

_PAGE_BYTES = 5800  # The rest of an answer is its heading.
_READ_ON = "More: urchin_read with a reference, or with an event id to open there."
_HINT_BYTES = 700


def semantic_search(call: Call) -> str:
    from urchin.recall.search import search

    query, limit, folder = (
        call.arguments.get(name, "") for name in ("query", "limit", "workspace")
    )
    where = Filter(workspace=folder and paths.absolute(folder), since=call.since)
    found = call.read(search, query, where, limit, call.store.settings)
    if not found.hits:
        return "\n".join(["Nothing matches.", *found.notes])
    budget = (ANSWER_BYTES - _HINT_BYTES) * max(10, limit) // 10
    hint = _READ_ON + " Raise limit for further hits." * found.more
    return "\n".join([render.plain(render.results(found), budget), "", *found.notes, hint])


def brief(call: Call) -> str:
    from urchin.recall.brief import brief

    state = call.read(brief, call.arguments["path"])
    text = render.plain(render.brief(state), render.BRIEF_BYTES)
    return f"{text}\n\n{_READ_ON}" if state.goals else text


def read(call: Call) -> str:
    from urchin.recall.reading import read

    opened = call.read(read, call.arguments["ref"], call.arguments.get("page"), _PAGE_BYTES)
    text = render.plain(render.page(opened))
    if opened.page == opened.pages:
        return text
    return f"{text}\n\nMore: urchin_read with the same ref and page {opened.page + 1}."


def why(call: Call) -> str:
    from urchin.recall.why import why

    found = call.read(why, call.arguments["target"])
    text = render.plain(render.reasons(found), ANSWER_BYTES - _HINT_BYTES)
    return f"{text}\n\n{_READ_ON}" if any(change.causes for change in found.changes) else text


def fix(call: Call) -> str:
    from urchin.recall.fix import fix

    found = call.read(fix, call.arguments["error"])
    text = render.plain(render.cures(found), ANSWER_BYTES - _HINT_BYTES)
    return f"{text}\n\n{_READ_ON}" if found else text
