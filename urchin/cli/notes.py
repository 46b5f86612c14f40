"""What a person reads: reflections and daily notes."""

from __future__ import annotations

from argparse import ArgumentTypeError, Namespace
from datetime import date

from urchin import times
from urchin.cli import filters, output
from urchin.cli.command import App, Command, UsageError, arg
from urchin.errors import InvalidInput
from urchin.text import count, printable


def agent(args: Namespace, app: App) -> None:
    from urchin.agent.reflection import reflect

    reflection = reflect(app.fresh(), output.text_or_stdin(args.goal), args.hours, args.limit)
    print(printable(reflection.text))
    for note in reflection.notes:
        output.tell(note)


def vault(args: Namespace, app: App) -> int:
    from urchin.vault import project

    last = args.date or date.today()
    first = args.since or last
    if first > last:
        raise UsageError(f"--since {first} is after the last day to write, {last}")
    notes = project(app.fresh(), first, last)
    for note in notes:
        if note.problem:
            output.tell(f"urchin: {note.problem}")
        else:
            print(f"{note.status:9} {printable(note.path)} ({count(note.events, 'event')})")
    if not notes:
        days = f"on {last}" if first == last else f"from {first} to {last}"
        print(f"Nothing was recorded {days}, so no note was written.")
    return int(any(note.problem for note in notes))


def _day(text: str) -> date:
    try:
        return times.parse_day(text) or times.local_time(times.parse_when(text)).date()
    except InvalidInput as error:
        raise ArgumentTypeError(str(error)) from None


COMMANDS = (
    Command(
        "agent",
        "Reflect on recent work, and record the result",
        agent,
        (
            arg("action", help="the only action", choices=("reflect",)),
            arg("goal", help="what you want to know; - reads stdin", metavar="GOAL"),
            arg(
                "--hours",
                help="look at the last H hours (default 24)",
                type=filters.hours,
                default=24,
                metavar="H",
            ),
            arg(
                *("-n", "-l", "--limit"),
                help="quote at most N items (default 30)",
                type=filters.whole_number,
                default=30,
                metavar="N",
            ),
        ),
        ('agent reflect "what is left to do?"', 'agent reflect "the rounding bug" --hours 168'),
    ),
    Command(
        "vault",
        "Write daily notes into a Markdown vault",
        vault,
        (
            arg("action", help="the only action", choices=("project",)),
            arg("--date", help="the day to write (default today)", type=_day, metavar="DAY"),
            arg("--since", help="also every day from this one: 2026-05-04, 7d", type=_day),
        ),
        ("vault project", "vault project --date yesterday", "vault project --since 30d"),
    ),
)
