"""Requests and responses as values, and reading a request's parameters."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from urchin import jsonl, times
from urchin.errors import BlankInput, InvalidInput, UrchinError
from urchin.store import CLIENT, Filter, Origin

MOST_EVENTS = 10_000


class Request(NamedTuple):
    method: str
    path: str
    query: dict[str, str]  # Without blank values.
    headers: dict[str, str]  # With lower-case names.
    body: bytes = b""
    origin: Origin = CLIENT

    def text(self, name: str) -> str:
        if name not in self.query:
            raise BlankInput(name)
        return self.query[name]

    def number(self, name: str, default: int, most: int = MOST_EVENTS) -> int:
        text = self.query.get(name, str(default)).strip()
        if not re.fullmatch("[0-9]{1,18}", text) or int(text) > most:
            raise InvalidInput(f"{name} must be a whole number from 0 to {most:,}")
        return int(text)

    def where(self) -> Filter:
        """The filters that every listing route shares."""
        hours = self.query.get("hours", "").strip()
        # The plus sign of an offset arrives as a space, unless the client escaped it.
        since, until = (
            re.sub(r"(:[0-9.]{2,16}) (?=[0-9:]+$)", r"\1+", self.query.get(name, "").strip())
            for name in ("since", "until")
        )
        if hours and not re.fullmatch(r"[0-9]*\.?[0-9]+", hours):
            raise InvalidInput("hours must be a number, such as 24 or 0.5")
        return Filter(
            source=self.query.get("source", "").strip(),
            kind=self.query.get("kind", "").strip(),
            workspace=self.query.get("workspace", ""),
            project=self.query.get("project", ""),
            session=self.query.get("session", "").strip(),
            since=max(
                times.hours_ago(float(hours)) if hours else times.EARLIEST,
                times.parse_when(since) if since else times.EARLIEST,
            ),
            until=times.parse_when(until, end=True) if until else times.LATEST,
        )

    def field(self, name: str) -> Any:
        """One member of the JSON object in the body."""
        body = jsonl.load(self.body)
        if not isinstance(body, dict) or name not in body:
            raise InvalidInput(f'the body must be a JSON object with "{name}"')
        return body[name]


def one_of(name: str, value: object, choices: tuple[str, ...]) -> str:
    if (choice := str(value).strip().lower()) not in choices:
        raise InvalidInput(f"{name} must be one of {', '.join(choices)}")
    return choice


class Response(NamedTuple):
    status: int
    body: bytes
    content_type: str = "application/json"
    headers: str = ""  # Whole lines, and never a client's text.


def reply(value: Any, status: int = 200, headers: str = "") -> Response:
    return Response(status, jsonl.dump(value) + b"\n", headers=headers)


class Refusal(UrchinError):
    """An error that has its own status."""

    def __init__(self, status: int, message: str, *, hint: str = "", headers: str = "") -> None:
        super().__init__(message)
        body = {"error": message, "hint": hint} if hint else {"error": message}
        self.response = reply(body, status, headers)
