"""Every command: its group in the help, and the module whose `COMMANDS` define it."""

from __future__ import annotations

from importlib import import_module

from urchin.cli.command import Command

GROUPS = {
    "Get started": {"collect": "collect", "setup": "setup", "serve": "serve", "mcp": "collect"},
    "Ask": {
        **dict.fromkeys(("recall", "brief", "fix", "why", "sessions", "show"), "recall"),
        **dict.fromkeys(("recent", "query"), "events"),
    },
    "Record": {"remember": "events", "ingest": "events", "agent": "notes", "vault": "notes"},
    "Keep private": {"ephemeral": "privacy", "forget": "privacy"},
    "Move": {"sync": "sync", "pull": "sync", "export": "transfer", "import": "transfer"},
    "Look after": {
        "doctor": "doctor",
        "token": "serve",
        **dict.fromkeys(("config", "rebuild-index", "bundle", "completions"), "upkeep"),
    },
}
FAMILY_OF = {name: family for group in GROUPS.values() for name, family in group.items()}
# What people guess, for the suggestion. None of them runs.
SYNONYMS = {
    **dict.fromkeys(("search", "find", "ask"), "recall"),
    **dict.fromkeys(("delete", "erase", "rm"), "forget"),
    **dict.fromkeys(("init", "install"), "setup"),
    "grep": "query",
    "log": "recent",
    "status": "doctor",
    "reflect": "agent",
    "push": "sync",
}


def find(name: str) -> Command:
    commands: tuple[Command, ...] = import_module(f"urchin.cli.{FAMILY_OF[name]}").COMMANDS
    return next(command for command in commands if command.name == name)
