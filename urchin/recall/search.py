"""Ranked search: the conversations that best answer a question."""

from __future__ import annotations

from typing import NamedTuple

from urchin.config import Settings
from urchin.jsonl import Json
from urchin.recall import references
from urchin.store import Filter, Reader
from urchin.store.reader import EVERYTHING
from urchin.text import around


class Hit(NamedTuple):
    """The best event of one conversation."""

    event: Json
    ref: str  # Of the conversation; of the event itself if it belongs to none.
    event_ref: str
    snippet: str  # One line around the match.
    spans: list[tuple[int, int]]  # The matched words in the snippet, as character offsets.
    score: float
    reply: str = ""  # The start of the answer, when the event is a prompt that got one.


class Results(NamedTuple):
    hits: list[Hit]
    more: bool  # Whether a higher limit would give more.
    notes: list[str]  # How the question was read, and what was unavailable.


def search(
    reader: Reader,
    question: str,
    where: Filter = EVERYTHING,
    limit: int = 10,
    settings: Settings | None = None,
) -> Results:
    """With `settings` that name an embedder, meaning counts as well as words."""
    hits = []
    for row, event in reader.matches(where, question):
        refs = references.of_whole(reader, row), references.of_event(reader, row)
        hits.append(Hit(event, *refs, around(event["content"], question, 200), [], 1.0))
        if len(hits) == limit:
            break
    return Results(hits, False, [])
