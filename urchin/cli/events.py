"""Recording one event, and listing events."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Any

from urchin import paths
from urchin.cli import filters, output
from urchin.cli.command import App, Command, arg
from urchin.errors import BlankInput
from urchin.event import KINDS, new_event


def _record(args: Namespace, app: App, source: str, kind: str, **fields: Any) -> None:
    from urchin.store import OWNER

    tags = [tag for part in args.tags for tag in map(str.strip, part.split(",")) if tag]
    content, actor = output.text_or_stdin(args.content), app.settings.actor
    event = new_event(source, kind, content, tags=tags, actor=actor, **fields)
    print(app.store.record_one(event, OWNER).describe())


def ingest(args: Namespace, app: App) -> None:
    workspace = args.workspace and paths.absolute(args.workspace)
    fields = {"title": args.title, "session": args.session, "brain": args.brain}
    _record(args, app, args.source, args.kind, workspace=workspace, **fields)


def remember(args: Namespace, app: App) -> None:
    args.content = " ".join(args.text)
    workspace = paths.absolute(args.workspace or os.getcwd())
    _record(args, app, "cli", "decision", workspace=workspace, brain=args.brain)


def _list(args: Namespace, app: App, text: str) -> None:
    from urchin.store import Reader

    where = filters.where(args)
    events = app.fresh().read(Reader.events, where, args.limit, text)
    output.print_events(events, args.json, text)
    if args.limit and not events:
        filters.explain_nothing(app.store, where)


def recent(args: Namespace, app: App) -> None:
    _list(args, app, "")


def query(args: Namespace, app: App) -> None:
    if not (text := " ".join(args.text)).strip():
        raise BlankInput("query")
    _list(args, app, text)


_TAGS = arg("-T", "--tags", help="labels, separated by commas", action="append", default=[])
_BRAIN = arg("--brain", help="the vault that it belongs to")
_LISTING = (filters.limit(20), *filters.FILTERS, filters.JSON)
COMMANDS = (
    Command(
        "ingest",
        "Record one event",
        ingest,
        (
            arg("-c", "--content", help="the text; - reads stdin", required=True, metavar="TEXT"),
            arg("-s", "--source", help="who says so (default cli)", default="cli"),
            arg("-w", "--workspace", help="the folder that it concerns", metavar="PATH"),
            arg("-t", "--title", help="a short title"),
            _TAGS,
            arg("-k", "--kind", help=", ".join(KINDS), default="conversation", metavar="KIND"),
            arg("--session", help="the conversation that it belongs to", metavar="ID"),
            _BRAIN,
        ),
        ('ingest -c "Deployed 4.2 to staging" -s deploy -T release', "ingest -c - < notes.txt"),
    ),
    Command(
        "remember",
        "Record a decision for the current folder",
        remember,
        (
            arg("text", help="the decision; - reads stdin", nargs="+", metavar="TEXT"),
            _TAGS,
            arg("-w", "--workspace", help="another folder than the current one", metavar="PATH"),
            _BRAIN,
        ),
        ('remember "Keep the retry budget per host"',),
    ),
    Command(
        "recent",
        "List the newest events",
        recent,
        _LISTING,
        ("recent -n 50 --source shell", "recent --since yesterday --workspace ."),
    ),
    Command(
        "query",
        "Find exact text, in any letter case",
        query,
        (arg("text", help="any part of the content", nargs="+", metavar="TEXT"), *_LISTING),
        ("query ECONNRESET", 'query "retry budget" --since 3d --json'),
    ),
)
