"""Erasure: the only rewrite of the journal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO

from urchin import files, jsonl
from urchin.errors import InvalidInput
from urchin.event import CORRECTION, decode, digest, encode, facts, prompt_mark, spell_id, when
from urchin.jsonl import Json
from urchin.store.corrections import Correction, Rules, erase_ids
from urchin.store.ignore import KEPT_HIDDEN, Ignore
from urchin.store.index import id_bytes
from urchin.store.journal import Journal

_SAMPLES = 8


class Sweep:
    """What a set of corrections would change in the journal."""

    def __init__(self, file: IO[bytes], corrections: list[Correction]) -> None:
        self.rules = Rules(corrections)
        self.named = {id for correction in corrections for id in correction.erases}
        self.erased: set[str] = set()
        self.edited: set[str] = set()
        self.withdrawn: set[str] = set()  # Reflections that rest on any of those.
        self.damaged: set[int] = set()
        self.marks: set[int] = set()
        self.contents: set[str] = set()  # Digests, by which vectors are kept.
        self.moments: set[int] = set()
        self.sources: Counter[str] = Counter()
        self.samples: list[Json] = []
        self._lines: set[int] = set()
        citing = []
        for number, line in enumerate(file):
            if event := _readable(line):
                self._judge(number, line, event)
                if cited := facts(event, "cites"):
                    citing.append((number, event, cited))
            elif self.rules.scrub_text(text := _text(line)) != text:
                self.damaged.add(number)
        for number, event, cited in citing:
            touched = (id in self.erased or id in self.edited for id in (event["id"], *cited))
            if event["id"] not in self.erased and (any(touched) or self.named & set(cited)):
                self.edited.discard(event["id"])
                self.withdrawn.add(event["id"])
                self._note(number, event, event)

    def _judge(self, number: int, line: bytes, event: Json) -> None:
        if event.get("kind") == CORRECTION:
            return
        if _as_uuid(event["id"]) in self.named or self.rules.erases(event):
            self.erased.add(event["id"])
            if (mark := prompt_mark(event)) is not None:
                self.marks.add(mark)
            self._note(number, event, event)
        elif changed := self.rules.scrubbed(event, line):
            self.edited.add(event["id"])
            self._note(number, event, changed)

    def _note(self, number: int, event: Json, shown: Json) -> None:
        if number not in self._lines:
            self._lines.add(number)
            self.sources[shown["source"]] += 1
            self.contents.add(digest(event["content"]))
            self.moments.add(when(event) // 60_000_000 * 60_000_000)
            self.samples = [*self.samples[1 - _SAMPLES :], shown]

    def __bool__(self) -> bool:
        return bool(self._lines or self.damaged)

    def tombstones(self) -> list[Json]:
        """Records that name by id whatever went for another reason."""
        gone = self.erased | self.withdrawn
        if gone <= self.named and not self.marks:
            return []
        return erase_ids(sorted(map(_as_uuid, gone)), self.marks)

    def survivors(self, file: IO[bytes]) -> Iterator[bytes]:
        gone, ignore = self.erased | self.withdrawn, Ignore()
        for number, line in enumerate(file):
            if number in self._lines and (event := decode(line)):
                if event["id"] not in gone:
                    changed = self.rules.scrubbed(event, line) or event
                    if ignore.hides(event) and not ignore.hides(changed):
                        meta = changed["meta"] if "meta" in event else {}
                        changed["meta"] = {**meta, KEPT_HIDDEN: True}
                    yield jsonl.dump(changed) + b"\n"
            elif not _is_torn_copy(line, gone):
                if number in self.damaged:
                    line = self.rules.scrub_text(_text(line)).encode(errors="surrogateescape")
                yield line if line.endswith(b"\n") else line + b"\n"


def _readable(line: bytes) -> Json | None:
    event = decode(line)
    try:
        return event if event and when(event) is not None else None
    except InvalidInput:
        return None


def _text(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _as_uuid(id: str) -> str:
    """Another program may have appended an id of any shape."""
    return spell_id(id_bytes(id).hex())


def _is_torn_copy(line: bytes, gone: set[str]) -> bool:
    """A crash may have left the first part of an event that was then written whole."""
    return line.startswith(b'{"id":"') and line[7:43].decode(errors="replace") in gone


def erase(
    journal: Journal,
    records: list[bytes],
    corrections: list[Correction],
    drop_derived: Callable[[Sweep], None],
) -> None:
    """Apply the corrections and store their records in one step. The caller holds the lock.

    Derived files go before the rename, so a crash leaves either the old journal and no
    record, or the new journal and no trace.
    """
    files.remove_leftovers(journal.path)
    with journal.open() as file:
        sweep = Sweep(file, corrections)
    if not sweep:
        journal.append(b"".join(records))
        return
    with files.replacing(journal.path, before=lambda: drop_derived(sweep)) as new:
        with journal.open() as file:
            new.writelines(sweep.survivors(file))
        new.writelines([*records, *map(encode, sweep.tombstones())])
