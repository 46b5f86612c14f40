"""Telling whether two commands try the same thing."""

from __future__ import annotations

import re
from typing import NamedTuple

from urchin.event import command_parts
from urchin.jsonl import Json

_PREAMBLE = (
    r"^(?:(?:cd|source|\.|export) [^&;\n]*(?:&&|;)\s*|\w+=\S* +|(?:sudo|time|timeout \d+) )+"
)
_LOOKING = (
    r"(?:cat|cd|diff|echo|file|find|grep|head|less|ls|pwd|rg|sed -n|stat|tail|test|tree|wc|which"
    r"|\[|command -v|git (?:blame|diff|grep|log|show|status))(?: |$)"
)
_ASKING = r"(?:^|[\s/\\])urchin(?:\.pyz?|\.exe)? +(?:recall|query|fix|why|show|brief|agent)\b"
_DISPATCHERS = ("make", "just", "python", "python3", "node", "bash", "sh", "yarn")
_FETCHING = frozenset(("install", "i", "add", "get", "pull", "clone", "uninstall", "remove"))
_NOT_A_RUN = ("--help", "--version", "--collect-only", "--dry-run", "--no-run", "--list")


class Attempt(NamedTuple):
    text: str
    words: tuple[str, ...]  # The program and operands of its last step that does anything.
    proves: tuple[tuple[str, ...], ...]  # The same of each step that passed, if it succeeded.

    def settles(self, failed: Attempt) -> bool:
        """Whether this succeeding shows that `failed` is cured: it is the same, or broader."""
        return self.text == failed.text or any(_covers(step, failed.words) for step in self.proves)


def _covers(broad: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
    if not broad or broad[:1] != narrow[:1] or (broad[0] in _DISPATCHERS and not broad[1:]):
        return broad == narrow != ()
    if _FETCHING.intersection(narrow[1:3]):  # Naming no package is not naming them all.
        return broad == narrow
    return all(
        any(its == own or its.startswith((own.rstrip("/") + "/", own + "::")) for its in narrow)
        for own in broad
    )


def _operands(step: str) -> tuple[str, ...]:
    first = re.sub(_PREAMBLE, "", step.partition(" | ")[0])
    first = re.sub(r"^(?:\S*python[\d.]* -m|uv run|poetry run|npx) ", "", first)
    return tuple(w for w in first.split() if w in _NOT_A_RUN or not (w[0] == "-" or ">" in w))


def _steps(text: str) -> list[str]:
    return re.split(" ?(?:&&|;) ", text)


def attempt(event: Json) -> Attempt:
    text = re.sub(_PREAMBLE, "", " ".join(command_parts(event)[0][:2000].split()))
    doing = [step for step in _steps(text) if not _looks(step)]
    # A list or a pipe has the status of its last part, so `pytest | tail` proves nothing.
    passed = [] if "||" in text else _steps(text.rpartition("; ")[2])
    proves = tuple(_operands(step) for step in passed if " | " not in step)
    return Attempt(text, _operands(doing[-1]) if doing else (), proves)


def _looks(step: str) -> bool:
    return bool(re.match(_LOOKING, step)) and not re.search("(?<!2)>", step)


def only_looks(tried: Attempt) -> bool:
    """Such a command changes nothing, and its failing is an answer rather than a fault."""
    return not tried.words


def asks_urchin(event: Json) -> bool:
    return event.get("kind") == "command" and bool(re.search(_ASKING, command_parts(event)[0]))
