"""What a tool's handler is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from urchin import times
from urchin.jsonl import Json
from urchin.store import Store

T = TypeVar("T")
ANSWER_BYTES = 7600  # Of a default answer: Codex cuts the middle out of one past 10 KiB.


class Call:
    def __init__(self, store: Store, arguments: Json) -> None:
        self.store = store
        self.arguments = arguments  # Checked against the schema, with its defaults filled in.
        self.partial = False  # If set, the answer is followed by a note that says so.

    def read(self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """As `Store.read`, but prompt even while the index is being rebuilt."""
        result, whole = self.store.glance(function, *arguments, **options)
        self.partial |= not whole
        return result

    @property
    def since(self) -> int:
        hours = self.arguments.get("hours")
        return times.EARLIEST if hours is None else times.hours_ago(hours)
