"""The part of a text that shows best why it was found."""

from __future__ import annotations

import re

from urchin.recall.terms import Term
from urchin.text import printable

WIDTH = 240
_MOST_MATCHES = 400
_INSIDE_WORD = re.compile("[a-z]{2}|[A-Z][a-z]|[A-Z]{2}(?![a-z])|[0-9]{2}").match


def _matches(text: str, terms: list[Term]) -> list[tuple[int, int, int]]:
    """The start, end and term of each word, or hump of a word, that is a form of a term."""
    numbers = {form: number for number, term in enumerate(terms) for form in term.forms}
    lower = text.lower()
    if len(lower) != len(text):
        lower = "".join(char.lower()[0] for char in text)
    found = []
    for form in filter(lower.__contains__, numbers):
        start = lower.find(form)
        for _ in range(_MOST_MATCHES):
            if start < 0:
                break
            if _is_edge(text, start) and _is_edge(text, start + len(form)):
                found.append((start, start + len(form), numbers[form]))
            start = lower.find(form, start + 1)
    return sorted(found)[:_MOST_MATCHES]


def _is_edge(text: str, at: int) -> bool:
    return not at or not _INSIDE_WORD(text, at - 1)


def snippet(content: str, terms: list[Term]) -> tuple[str, list[tuple[int, int]]]:
    """One printable line, and where the matched words lie in it."""
    text = " ".join(content.split())
    if len(text) > WIDTH:
        text = _window(text, _matches(text, terms), terms)
    text = printable(text)
    spans: list[tuple[int, int]] = []
    for start, end, _ in _matches(text, terms):
        if spans and start <= spans[-1][1]:
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end))
    return text, spans


def _window(text: str, found: list[tuple[int, int, int]], terms: list[Term]) -> str:
    def worth(index: int) -> tuple[float, int]:
        first = found[index][0]
        inside = {n: end for _, end, n in found[index : index + 20][::-1] if end < first + 170}
        return sum(terms[n].weight for n in sorted(inside)), first - max(inside.values(), default=0)

    first = found[max(range(len(found)), key=worth)][0] if found else 0
    start = max(0, min(first - 60, len(text) - WIDTH))
    if start:
        sentence = text.rfind(". ", start, first) + 1
        start = (sentence or max(start - 1, text.find(" ", start - 1, first))) + 1
    end = start + WIDTH
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end + 1), 0) or end
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
