"""The tools that record and list plain events."""

from __future__ import annotations

import os

from urchin import config, paths, times
from urchin.event import new_event
from urchin.jsonl import Json
from urchin.lines import event_line, event_lines
from urchin.mcp.call import ANSWER_BYTES, Call
from urchin.privacy import ephemeral as mode
from urchin.store import Filter, Reader

_LINES_PER_ANSWER = 40


def status(call: Call) -> str:
    count, newest = call.read(lambda reader: (reader.count(), reader.events(limit=1)))
    sources, settings = call.read(Reader.sources), call.store.settings
    facts = {
        "events": count,
        "last event": event_line(newest[0], width=120) if newest else "none",
        "sources": ", ".join(sorted(sources, key=lambda name: -sources[name])[:20]) or "none",
        "journal": settings.journal_path,
        "settings": config.config_path(),
        "vault": settings.vault_root,
        "account": settings.account,
        "device": settings.device,
        "ephemeral": "off",
    }
    if (since := call.store.ephemeral_since()) is not None:
        facts["ephemeral"] = f"on since {times.stamp(since // times.SECOND * times.SECOND)}"
    return "\n".join(f"{name}: {value}" for name, value in facts.items())


def _record(call: Call, fields: Json) -> str:
    if fields.get("workspace"):
        fields["workspace"] = paths.absolute(fields["workspace"])
    event = new_event(actor=call.store.settings.actor, **fields)
    return call.store.record_one(event).describe()


def ingest(call: Call) -> str:
    return _record(call, dict(call.arguments))


def remember(call: Call) -> str:
    # A server's working folder is not dependable, but Claude Code names the project.
    workspace = call.arguments.get("workspace") or os.environ.get("CLAUDE_PROJECT_DIR")
    fields = {**call.arguments, "source": "mcp", "kind": "decision", "workspace": workspace}
    return _record(call, fields)


def _lines(events: list[Json], needle: str = "") -> str:
    budget = ANSWER_BYTES * max(len(events), _LINES_PER_ANSWER) // _LINES_PER_ANSWER
    return event_lines(events, needle, budget)


def recent_activity(call: Call) -> str:
    where = Filter(source=call.arguments.get("source", "").strip(), since=call.since)
    return _lines(call.read(Reader.events, where, call.arguments["limit"]))


def project_context(call: Call) -> str:
    project, limit = call.arguments["project"], call.arguments["limit"]
    return _lines(call.read(Reader.mentions, Filter(since=call.since), limit, project), project)


def workspace_context(call: Call) -> str:
    where = Filter(workspace=paths.absolute(call.arguments["path"]), since=call.since)
    return _lines(call.read(Reader.events, where, call.arguments["limit"]))


def search(call: Call) -> str:
    query, limit = call.arguments["query"], call.arguments["limit"]
    return _lines(call.read(Reader.events, Filter(since=call.since), limit, query), query)


def ephemeral(call: Call) -> str:
    call.partial = False
    return mode.switch(call.store, call.arguments["action"])
