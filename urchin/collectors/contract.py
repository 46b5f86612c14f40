"""What a collector is.

A row of `table.TABLE` names two functions:

    locate(context) -> Found              runs on every pass, so it only lists and stats
    read(item, cursor, context) -> Yield  runs for an item whose signature changed

`read` is a generator of events, `Problem`s and `Mark`s. `cursor` is that of the last saved mark,
or `{}`. Checkpoints can vanish at any time, so reading again must give the same event ids.
An exception fails that one item, which is tried again later.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, Union

from urchin import times
from urchin.config import Settings
from urchin.jsonl import Json

if TYPE_CHECKING:
    from urchin.store import Store


class Item(NamedTuple):
    """One thing to read: a file, a database or a repository."""

    path: str  # Its identity within the source.
    signature: str  # Changes whenever there may be something new.
    size: int = 0
    modified: int = 0  # Microseconds. The newest items are read first.
    form: str = ""  # Which of the source's formats it has, for `read`.
    undated: bool = False  # It may yield events with `meta.time: "estimated"`.


class Found(NamedTuple):
    places: list[str]  # Where the source looked, for `doctor`.
    items: list[Item]


class Problem(NamedTuple):
    """Something skipped. It is counted in the checkpoint, so it names no text or path."""

    reason: str
    remedy: str = ""


class Mark(NamedTuple):
    """A save point, kept once the events before it are on disk. End every read with one."""

    cursor: Json  # No users' text or paths, and never changed after it is yielded.
    done: int = 0  # Bytes of the item read so far, for progress.
    again_at: int = 0  # Read the item again at this time (microseconds), even if unchanged.
    resumed: bool = False  # The read's problems add to those of earlier reads, not replace them.
    later: bool = False  # Stop, and read the item again after the others, with the store.
    sound: bool = False  # Entries were understood, even if none was yielded for being known.


class Context(NamedTuple):
    settings: Settings
    store: Store | None = None  # None for transcripts, which a worker process may read.
    repos: tuple[str, ...] = ()  # From `collect --repo`.
    patient: bool = True  # False asks for entries that would wait for a better record too.


Yield = Iterator[Union[Json, Problem, Mark]]

# Shells go first, as their undated entries are timed by when they are seen. Git goes last, as it
# reads the repositories that the others worked in.
QUICK, TOOLS, REPOSITORIES = range(3)
# Forms of the tools' items that are read last, in this order, and with the store at hand.
LATE = "late"
RECALL = "recall"  # The tool's up-arrow list.
# After this long without a change, a call's result is no longer expected.
IDLE = times.DAY
# How the reason of a `Problem` begins that counts a record type.
UNKNOWN = "unknown record type "


class Source(NamedTuple):
    name: str
    stage: int
    locate: Callable[[Context], Found]
    module: str  # The module in this package that has `read`.
    resume: str = ""  # The command that continues a `{session}`.


def file_item(path: str, form: str = "", *, undated: bool = False) -> list[Item]:
    """The item of a regular file, or none: opening a pipe or a device could hang."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError:  # Reading it will fail too, and report why.
        return [Item(path, "unreadable", form=form)]
    if not stat.S_ISREG(found.st_mode):
        return []
    # The change time tells a rewrite that kept the size and the date, and a `chmod`.
    signature = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
    return [Item(path, signature, found.st_size, found.st_mtime_ns // 1000, form, undated)]
