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
_NOT_A_RUN = ("--help", "--version", "--collect-only", "--dry-run", "--no-run", "--list")


class Attempt(NamedTuple):
    text: str
    words: tuple[str, ...]  # The program and its operands.
    piped: bool

    def settles(self, failed: Attempt) -> bool:
        """Whether this succeeding shows that `failed` is cured: it is the same, or broader."""
        if self.text == failed.text:
            return True
        # A pipe has the status of its last part, so `pytest | tail` proves nothing.
        if self.piped or not self.words or self.words[:1] != failed.words[:1]:
            return False
        return all(any(_within(its, own) for its in failed.words) for own in self.words)


def _within(operand: str, broader: str) -> bool:
    return operand == broader or operand.startswith((broader.rstrip("/") + "/", broader + "::"))


def attempt(event: Json) -> Attempt:
    text = re.sub(_PREAMBLE, "", " ".join(command_parts(event)[0][:2000].split()))
    first, pipe, _ = text.partition(" | ")
    words = [w for w in first.split() if w in _NOT_A_RUN or not (w[0] == "-" or ">" in w)]
    if words[1:] and re.search(r"python[\d.]*$", words[0]) and " -m " in first:
        del words[0]
    return Attempt(text, tuple(words), bool(pipe))


def only_looks(tried: Attempt) -> bool:
    """Such a command changes nothing, and its failing is an answer rather than a fault."""
    return bool(re.match(_LOOKING, tried.text)) and not re.search(r"(?<!2)>|&&", tried.text)


def asks_urchin(event: Json) -> bool:
    return event.get("kind") == "command" and bool(re.search(_ASKING, command_parts(event)[0]))
