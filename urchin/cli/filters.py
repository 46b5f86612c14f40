"""The options that listing commands share."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from typing import TYPE_CHECKING

from urchin import paths, times
from urchin.cli import output
from urchin.cli.command import Argument, arg, switch
from urchin.errors import InvalidInput, suggestion
from urchin.event import KINDS

if TYPE_CHECKING:
    from urchin.store import Filter, Store


def whole_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise ArgumentTypeError(f"{text!r} is not a whole number below a billion")
    return int(text)


def hours(text: str) -> float:
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of hours, such as 24 or 0.5")


def start_of(text: str, *, end: bool = False) -> int:
    try:
        return times.parse_when(text, end=end)
    except InvalidInput as error:
        raise ArgumentTypeError(str(error)) from None


def end_of(text: str) -> int:
    return start_of(text, end=True)


def limit(default: int) -> Argument:
    flags, hint = ("-n", "-l", "--limit"), f"show at most N (default {default})"
    return arg(*flags, help=hint, type=whole_number, default=default, metavar="N")


JSON = switch("--json", help="print one JSON object per line")
SINCE = arg("--since", help="from: yesterday, 3d, 2026-05-04", type=start_of, metavar="TIME")
UNTIL = arg("--until", help="up to; a date counts whole", type=end_of, metavar="TIME")
FILTERS = (
    arg("--source", help="only this tool, such as claude or shell", metavar="SOURCE"),
    arg("--kind", help=f"only one of {', '.join(KINDS)}", metavar="KIND"),
    arg("--workspace", help="only this folder and those below it", metavar="PATH"),
    arg("--session", help="only the conversation whose id starts so", metavar="ID"),
    arg("--hours", help="only the last H hours", type=hours, metavar="H"),
    SINCE,
    UNTIL,
)


def where(args: Namespace) -> Filter:
    """The filter for whichever of `FILTERS` the command has."""
    from urchin.store import Filter

    given = {name: value for name, value in vars(args).items() if value is not None}
    starts = [given.get("since", times.EARLIEST)]
    starts += [times.hours_ago(given["hours"])] if "hours" in given else []
    return Filter(
        source=given.get("source", "").strip(),
        kind=given.get("kind", "").strip(),
        workspace=paths.absolute(given["workspace"]) if given.get("workspace") else "",
        session=given.get("session", "").strip(),
        since=max(starts),
        until=given.get("until", times.LATEST),
    )


def explain_nothing(store: Store, wanted: Filter) -> None:
    """Say on stderr why a listing is empty. Clients name their own sources, so none is wrong."""
    from urchin.collectors import SOURCES
    from urchin.store import Reader

    sources = list(store.read(Reader.sources))
    if wanted.source and wanted.source.lower() not in sources:
        others = [name for name in {*sources, *SOURCES} if name != wanted.source.lower()]
        hint = "" if wanted.source.lower() in SOURCES else suggestion(wanted.source, others)
        output.tell(f"No event has the source {wanted.source}{hint or '.'}")
    elif wanted.kind and wanted.kind.lower() not in KINDS:
        hint = suggestion(wanted.kind, list(KINDS))
        output.tell(f"No event has the kind {wanted.kind}{hint or '.'}")
    elif output.is_terminal():
        output.tell("Nothing matches." if sources else "Nothing yet: run `urchin collect`.")
