"""Embedding vectors, kept apart from the index so that a rebuild does not lose them."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing

from urchin.config import Settings
from urchin.store import database


def _folder(settings: Settings) -> str:
    return os.path.join(settings.state_dir, "vectors")


def erase(settings: Settings, texts: Iterable[str]) -> None:
    """Drop the vectors of texts, named by `event.digest(content)`, leaving none of their bytes."""
    own = database.host_file(_folder(settings), "vectors")
    for path in database.of_all_hosts(_folder(settings), "vectors"):
        if path != own or not _erase_in(path, texts):
            database.discard(path)


def _erase_in(path: str, texts: Iterable[str]) -> bool:
    try:
        with closing(database.connect(path)) as db:
            with database.transaction(db):
                db.executemany("DELETE FROM vectors WHERE text = ?", zip(texts))
            db.execute("VACUUM")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.Error:
        return False
