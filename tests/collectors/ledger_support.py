"""Runs one collector against a real store, with cursors that a test can drop at will."""

import os
import time

from tests.support import HomeCase
from urchin.collectors.contract import Context, Mark, Problem
from urchin.collectors.table import BY_NAME, load
from urchin.store import COLLECTED


class CollectorCase(HomeCase):
    source = ""

    def setUp(self):
        super().setUp()
        self.cursors, self.problems, self.marks = {}, [], []

    def collect(self, repos=(), store=None):
        """The events that this pass added to the journal."""
        store, source, added = store or self.store, BY_NAME[self.source], []
        context = Context(store.settings, store, tuple(map(str, repos)))
        for item in source.locate(context).items:
            found = list(load(source.module).read(item, self.cursors.get(item.path, {}), context))
            events = [event for event in found if isinstance(event, dict)]
            for event, outcome in zip(events, store.record(events, COLLECTED)):
                self.assertIsNone(outcome.error)
                added += [event] * (outcome.status == "stored")
            self.problems += [problem.reason for problem in found if isinstance(problem, Problem)]
            self.assertIsInstance(found[-1], Mark)
            self.marks.append(found[-1])
            self.cursors[item.path] = found[-1].cursor
        return added

    def added(self, *arguments, **options):
        return [event["content"] for event in self.collect(*arguments, **options)]

    def start_afresh(self):
        """An empty journal, and no cursors."""
        self.store.close()
        self.store = self.open_store(journal_path=str(self.folder() / "events.jsonl"))
        self.cursors.clear()

    def age(self, path, seconds=3600):
        then = time.time() - seconds
        os.utime(self.home / path, (then, then))

    def replay(self, path, data, random):
        """Write `data` a few bytes at a time, and collect after each step."""
        self.write(path, b"")
        events, at = [], 0
        while at < len(data):
            step = random.choice((1, 2, 7, 20, 60))
            self.write(path, data[at : at + step], "ab")
            at += step
            if random.random() < 0.2:
                self.cursors.clear()
            events += self.collect()
        return events


def mutated(data, random):
    data = bytearray(data)
    oddities = (b"\n", b"\0", b"\x83", b"\\", b'"', b"`", b"\xff", b"9" * 30, b"[", b"<<", b"\\ud800")
    for _ in range(random.randint(1, 8)):
        at = random.randrange(len(data) + 1)
        data[at : at + random.choice((0, 1, 9))] = random.choice((*oddities, data[at // 2 : at]))
    return bytes(data)
