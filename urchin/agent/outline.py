"""The shape of a stretch of work: what was asked, what came of it, and what failed.

Events are given oldest first.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from urchin.event import command_parts, exit_status, fact, kind_of
from urchin.jsonl import Json

_NUDGE = (
    r"(?i)(?:(?:y|yes|yep|ok|okay|sure|please|thanks|thank you|great|good|continue|proceed|next"
    r"|go on|go ahead|keep going|do it|try again|retry|lgtm|looks good)\b[\s,.!]*){1,4}"
)
_COURTESY = r"(?i)(?:noted|you're welcome|you are welcome|no response|glad|happy to)\b.{0,70}"
# These exit with 1 to say "no", which is an answer.
_PROBE = r"(?:git )?(?:e?grep|rg|diff|cmp|test|\[|which|command -v|pgrep|ls|cat|find)\s"
_ERROR = r"(?i)\w*(?:error|exception)\b(?:\[\w+\])?:|\b(?:fatal|panic(?:ked)?)\b"
_TROUBLE = r"(?i)\b(?:error|fail\w*|denied|refused|not found|no such|cannot)\b"
_INTERRUPTED = (130, 141)


class Exchange(NamedTuple):
    prompt: Json
    outcome: Json | None  # The last reply before the next request.
    work: int = 0  # How much was done for it; an edit counts for more than a command.


class Failure(NamedTuple):
    """Every failed run of one command in one workspace."""

    runs: list[Json]
    passed: Json | None  # The run that succeeded after the last of them.

    @property
    def command(self) -> str:
        return command_parts(self.runs[-1])[0]

    @property
    def error(self) -> str:
        lines = command_parts(self.runs[-1])[1].splitlines()
        telling = (line for sign in (_ERROR, _TROUBLE) for line in lines if re.search(sign, line))
        return next(telling, lines[-1] if lines else "").strip()


def conversations(events: Iterable[Json]) -> list[list[Exchange]]:
    """Each session's exchanges. A mere "go on" continues the exchange before it."""
    found: dict[tuple[str, ...], list[Exchange]] = {}
    for event in events:
        kind, role, words = kind_of(event), fact(event, "role"), event["content"][:100]
        key = event["source"], event.get("session") or event.get("workspace", "")
        talk = found.get(key)
        if kind != "conversation" or role not in ("user", "assistant"):
            if talk:
                talk[-1] = talk[-1]._replace(work=talk[-1].work + (3 if kind == "file" else 1))
        elif not talk or (role == "user" and not re.fullmatch(_NUDGE, words)):
            found.setdefault(key, []).append(Exchange(event, None))
        elif role == "assistant" and not (talk[-1].outcome and re.fullmatch(_COURTESY, words)):
            talk[-1] = talk[-1]._replace(outcome=event)
    return list(found.values())


def failures(events: Iterable[Json]) -> list[Failure]:
    """Commands that failed: those that never passed again first, then the most repeated."""
    found: dict[tuple[str, str], Failure] = {}
    for event in events:
        status = exit_status(event)
        if status is None or status in _INTERRUPTED or kind_of(event) != "command":
            continue
        command, place = " ".join(command_parts(event)[0].split()), event.get("workspace", "")
        if not status:
            for part in {command, *command.split(" && ")}:
                if (known := found.get((place, part))) and not known.passed:
                    found[place, part] = Failure(known.runs, event)
        elif status > 2 or not re.match(_PROBE, command) or "&&" in command:
            runs = found[place, command].runs if (place, command) in found else []
            runs.append(event)
            found[place, command] = Failure(runs, None)
    newest_first = sorted(found.values(), key=lambda f: f.runs[-1]["timestamp"], reverse=True)
    return sorted(newest_first, key=lambda f: (f.passed is not None, -len(f.runs)))


def gist(text: str) -> str:
    """A message's prose on one line, without code blocks, headings and Markdown's marks."""
    start = text[:6000]
    prose = re.sub(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)", " ", start)
    prose = re.sub(r"(?m)^ *(?:#{1,6} .*|\|.*|[-*_=]{3,} *)$", "", prose)
    prose = re.sub(r"(?m)^ *(?:[-*•]|\d+\.) +", "· ", prose)
    prose = re.sub(r"(?<!\w)\*\*(\w[^*\n]{0,200})\*\*", r"\1", prose)
    return " ".join(prose.split()).removeprefix("· ") or " ".join(start.split())
