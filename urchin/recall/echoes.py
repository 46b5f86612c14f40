"""Echoes: the question just asked, and Urchin's own answers, which must not come back as hits."""

from __future__ import annotations

from urchin import times
from urchin.event import AGENT_SOURCE
from urchin.jsonl import Json
from urchin.recall import commands, english
from urchin.recall.terms import Term
from urchin.store import Filter, Reader, words
from urchin.store.reader import Row

_JUST_NOW = 10 * times.MINUTE


def is_own(row: Row, event: Json, where: Filter) -> bool:
    if row.source == AGENT_SOURCE:
        return not (where.source or where.kind)
    return commands.asks_urchin(event)


def is_asking(reader: Reader, row: Row, event: Json, question: str, terms: list[Term]) -> bool:
    """Whether this turn is the asking of the question, in these words or an agent's."""
    text: str = event["content"]
    if row.role not in ("user", "assistant") or not row.session or len(text) > len(question) + 400:
        return False
    recent = abs(times.now() - row.ts) < _JUST_NOW
    if row.role == "assistant":
        return recent and english.announces_search(text)
    if not english.is_question(text):
        return False
    if not recent and words.tokens(question.casefold()) != words.tokens(text.casefold()):
        return False
    # An earlier asking leads to its answer, so only one that is still open is an echo.
    later = reader.rows(Filter(since=row.ts + 1), sessions=[row.session], oldest_first=True)
    for turn in later:
        if turn.role == "assistant" and not english.announces_search(reader.event(turn)["content"]):
            return False
        if turn.role == "user":
            return False
    held = set(words.words(text))
    shared = sum(term.weight for term in terms if not held.isdisjoint(term.forms))
    return shared * 3 >= sum(term.weight for term in terms)
