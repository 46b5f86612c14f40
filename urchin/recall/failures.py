"""Finding earlier failures like a pasted error, whatever its paths, numbers and addresses."""

from __future__ import annotations

import re
from typing import NamedTuple

from urchin.errors import BlankInput, TooLarge
from urchin.event import command_parts
from urchin.jsonl import Json
from urchin.recall import commands, english, scoring
from urchin.store import Filter, Reader, words
from urchin.store.postings import Postings
from urchin.store.reader import Row
from urchin.text import well_formed

LONGEST_ERROR = 200_000
_ALIKE, _RELATED = 0.75, 0.4
_MOST_WORDS, _MOST_SOUGHT, _MOST_READ = 80, 12, 100
_COLOUR = r"\x1b\[[0-9;]*[A-Za-z]"
# A chunk with a slash is a path or an address. One with a digit varies from run to run, unless
# it is a code such as E0382 or TS2345.
_VARYING = (
    r"(?<![\w.~@+:/\\-])(?:[\w.~@+:-]*[/\\][\w.~@+:/\\-]*|[\w.-]+\.[a-z]{1,4}(?=[:(]\d))"
    r"|\b(?![A-Z]{1,4}\d{3,5}\b)(?:\d\w*|[a-f]+\d[0-9a-f]{2,})\b"
)
_SIGNS = (
    r"(?i)error|exception|fail|fatal|panic|denied|refused|cannot|can't|could not|unable|not found"
    r"|no such|undefined|invalid|missing|timed out|fault\b|abort|conflict|rejected|\bERR\b|^E "
)
_SCENERY = r"\s*(?:at |File \"|raise |Traceback |During handling|\d+ \|)"


class Match(NamedTuple):
    likeness: float
    row: Row
    event: Json
    line: str


def _words(text: str) -> set[str]:
    plain = re.sub(_VARYING, " ", text)
    found = words.words(plain.lower())
    return {word for word in found if len(word) > 1 and word not in english.FILLER}


def _lines(text: str) -> list[str]:
    lines = [line[:400] for line in re.sub(_COLOUR, "", text).splitlines() if line.strip()]
    return lines if len(lines) <= 200 else lines[:100] + lines[-100:]


def telling_lines(text: str) -> list[str]:
    """The lines that say what went wrong, without the stack and the source around them."""
    lines = _lines(text)
    plain = [line for line in lines if not re.match(_SCENERY, line)] or lines
    return [line for line in plain if re.search(_SIGNS, line)] or plain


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
    wanted = sorted(_words("\n".join(telling[:6] + telling[-6:])), key=len)[-_MOST_WORDS:]
    quoted = _words(
        " ".join(re.findall(r"""(?<!\w)['"`‘]([^'"`’\s]+)['"`’]""", "\n".join(telling)))
    )
    own = {word: weights[word] * (2 if word in quoted else 1) for word in wanted}
    everything = _words("\n".join(_lines(error)))
    found = []
    for row in _candidates(postings, {w: own[w] for w in postings.known(wanted)}):
        event = reader.event(row)
        text = command_parts(event)[1] if row.exit else event["content"]
        if commands.asks_urchin(event) or not (row.exit or re.search(_SIGNS, text)):
            continue
        held = _words("\n".join(_lines(event["content"])))
        likeness = _share(own, held)
        if likeness < _RELATED or not (lines := telling_lines(text)):
            continue
        if likeness < _ALIKE and row.exit:  # Only an excerpt was stored; the paste may hold it.
            theirs = {word: weights[word] for word in _words("\n".join(lines))}
            if len(theirs) > 3 and (not quoted or quoted & held):
                likeness = max(likeness, _share(theirs, everything) - 0.15)
        if likeness >= _ALIKE:
            line = max(lines, key=lambda line: _share(own, _words(line)))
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
