"""Finding earlier failures like a pasted error, whatever its paths, numbers and addresses."""

from __future__ import annotations

from typing import NamedTuple

from urchin.errors import BlankInput, TooLarge
from urchin.event import command_parts
from urchin.jsonl import Json
from urchin.recall import commands, scoring
from urchin.recall.errors import holds_error, lasting_words, quoted_words, telling_lines
from urchin.store import Filter, Reader
from urchin.store.postings import Postings
from urchin.store.reader import Row
from urchin.text import well_formed

LONGEST_ERROR = 200_000
_ALIKE, _RELATED = 0.75, 0.4
_MOST_WORDS, _MOST_SOUGHT, _MOST_READ = 80, 12, 100


class Match(NamedTuple):
    likeness: float
    row: Row
    event: Json
    line: str


def like(reader: Reader, error: str) -> list[Match]:
    """Failed commands and pasted errors that are much like this one, likest first."""
    if not error.strip():
        raise BlankInput("error")
    if len(error) > LONGEST_ERROR:
        raise TooLarge(f"the error is longer than {LONGEST_ERROR:,} characters; give its end")
    error = well_formed(error)
    postings = Postings(reader)
    weights = _Weights(postings)
    telling = telling_lines(error)
    # Only one line's worth of words may be needed, so the first and last lines are kept.
    wanted = sorted(lasting_words("\n".join(telling[:6] + telling[-6:])), key=len)[-_MOST_WORDS:]
    quoted = quoted_words("\n".join(telling))
    own = {word: weights[word] * (2 if word in quoted else 1) for word in wanted}
    everything = lasting_words(error)
    found = []
    for row in _candidates(postings, {w: own[w] for w in postings.known(wanted)}):
        event = reader.event(row)
        text = command_parts(event)[1] if row.exit else event["content"]
        if commands.asks_urchin(event) or not (row.exit or holds_error(text)):
            continue
        held = lasting_words(event["content"])
        likeness = _share(own, held)
        if likeness < _RELATED or not (lines := telling_lines(text)):
            continue
        if likeness < _ALIKE and row.exit:  # Only an excerpt was stored; the paste may hold it.
            theirs = {word: weights[word] for word in lasting_words("\n".join(lines))}
            if len(theirs) > 3 and (not quoted or quoted & held):
                likeness = max(likeness, _share(theirs, everything) - 0.15)
        if likeness >= _ALIKE:
            line = max(lines, key=lambda line: _share(own, lasting_words(line)))
            found.append(Match(likeness, row, event, line.strip()))
    return sorted(
        found, key=lambda m: (round(m.likeness, 1), bool(m.row.exit), m.row), reverse=True
    )


class _Weights(dict[str, float]):
    def __init__(self, postings: Postings) -> None:
        self.postings = postings

    def __missing__(self, word: str) -> float:
        self[word] = scoring.rarity(self.postings.frequency([word]), self.postings.size + 100)
        return self[word]


def _share(weights: dict[str, float], held: set[str]) -> float:
    return sum(weights[word] for word in held & weights.keys()) / (sum(weights.values()) or 1)


def _candidates(postings: Postings, weights: dict[str, float]) -> list[Row]:
    rarest = sorted(weights, key=weights.__getitem__)[-_MOST_SOUGHT:]
    marked = [(weights[word], postings.marks({word: scoring.FULL})) for word in rarest]
    scores = scoring.coverage(postings, marked)
    rows: list[Row] = []
    for where in (Filter(failed=True), Filter(role="user")):
        best = scoring.best(postings, scoring.within(scores, postings.passing(where)), _MOST_READ)
        rows += postings.reader.rows(among=best)
    return rows
