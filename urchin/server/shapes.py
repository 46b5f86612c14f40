"""The JSON of the page's routes: flat, and of fixed types whatever a client put in `meta`."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from itertools import accumulate

from urchin import times
from urchin.event import command_parts, exit_status, fact, facts, kind_of
from urchin.jsonl import Json
from urchin.recall import projects
from urchin.recall.conversations import Conversation
from urchin.text import printable

PREVIEW = 400


def item(event: Json, text: str | None = None) -> Json:
    """An event for display, with `text` in place of its content; by default, the start of it."""
    kind, error = kind_of(event), ""
    if text is None:
        text = event["content"]
        text = text if len(text) <= PREVIEW else text[:PREVIEW] + "…"
    if kind == "command":
        text, error = command_parts({**event, "content": text})
    shown = {
        **{name: event.get(name) for name in ("id", "timestamp", "source", "session", "title")},
        "kind": kind,
        "text": printable(text),
        "error": printable(error),
        "exit": exit_status(event),
        "project": projects.of_event(event),
        **{name: fact(event, name) for name in ("role", "model", "sha")},
        "files": [projects.edited_path(event)] if kind == "file" else facts(event, "files"),
    }
    return {name: value for name, value in shown.items() if value not in (None, "", [])}


def conversation(about: Conversation) -> Json:
    return {
        **{name: getattr(about, name) for name in ("session", "source", "workspace")},
        "title": printable(about.title),
        "start": times.stamp(about.first),
        "end": times.stamp(about.last),
        "events": about.events,
        "prompts": about.prompts,
    }


def spans(text: str, needle: str) -> list[tuple[int, int]]:
    """Where `needle` lies in `text` in any letter case. Folding lengthens letters such as ß."""
    ends = list(accumulate(len(char.casefold()) for char in text))
    folded, needle = text.casefold(), needle.casefold()
    found, end = [], 0
    while needle and (start := folded.find(needle, end)) >= 0:
        end = start + len(needle)
        found.append((bisect_right(ends, start), bisect_left(ends, end) + 1))
    return found
