"""Adding Urchin's server and hook to a client's settings, and taking them out."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from urchin.clients import settings_file
from urchin.clients.launch import LOCATING, Launch, is_urchin
from urchin.clients.settings_file import SettingsFile
from urchin.clients.table import Client
from urchin.errors import InvalidInput, UrchinError, explain
from urchin.jsonl import Json

_HOOK = ("brief", "--hook")


class Part(NamedTuple):
    """One value of Urchin's in a client's file."""

    name: str
    path: str
    keys: tuple[str, ...]
    added: Callable[[Any], Any]  # From what the file holds there, what it should hold.
    removed: Callable[[Any], Any]  # Likewise; None is nothing at all.

    @property
    def snippet(self) -> str:
        return settings_file.snippet(self.path, self.keys, self.added(None))


class Change(NamedTuple):
    path: str
    parts: list[Part]  # Those that differ from what is wanted.
    backup: str = ""
    problem: str = ""


def server(client: Client, own: Launch) -> Part:
    def added(old: Any) -> Json:
        before = client.launch_of(old)
        if not before.argv:
            return client.entry(own.running("mcp"))
        env = {name: value for name, value in before.env.items() if name not in LOCATING}
        new = client.entry(Launch([*own.argv, "mcp"], {**env, **own.env}))
        chosen = {k: v for k, v in old.items() if k not in ("command", "args", client.env_key)}
        empty: Json = {client.env_key: {}} if old.get(client.env_key) == {} else {}
        return {**empty, **new, **chosen}

    return Part("server", client.path, client.keys, added, lambda _: None)


def hook(client: Client, own: Launch) -> Part:
    command = own.running(*_HOOK).shell()

    def is_own(handler: Any) -> bool:
        try:
            words = shlex.split(str(handler.get("command")) if isinstance(handler, dict) else "")
        except ValueError:
            return False
        while words and re.match(r"env$|\w+=", words[0]):
            del words[0]
        return tuple(words[-2:]) == _HOOK and is_urchin(words[:-2], own)

    def rewritten(groups: Any, change: Callable[[Json], list[Json]]) -> list[Any]:
        if not isinstance(groups, (list, type(None))):
            raise InvalidInput("hooks.SessionStart is not a list")
        result = []
        for group in groups or []:
            handlers = group.get("hooks") if isinstance(group, dict) else None
            if not isinstance(handlers, list) or not any(map(is_own, handlers)):
                result.append(group)
            elif left := [new for h in handlers for new in (change(h) if is_own(h) else [h])]:
                result.append({**group, "hooks": left})
        return result

    def removed(groups: Any) -> Any:
        left = rewritten(groups, lambda _: [])
        return groups if left == (groups or []) else left or None

    def added(groups: Any) -> list[Any]:
        if removed(groups) != groups:
            return rewritten(groups, lambda handler: [{**handler, "command": command}])
        handler = {"type": "command", "command": command, "timeout": client.hook_timeout}
        return [*(groups or []), {"matcher": "startup", "hooks": [handler]}]

    return Part("hook", client.hook_path, ("hooks", "SessionStart"), added, removed)


def change(parts: Sequence[Part], *, remove: bool = False, write: bool = False) -> list[Change]:
    """What each file lacks, or with `remove` still has. Only `write` touches it."""
    paths = dict.fromkeys(part.path for part in parts)
    return [_change(path, [p for p in parts if p.path == path], remove, write) for path in paths]


def _change(path: str, parts: list[Part], remove: bool, write: bool) -> Change:
    try:
        file = SettingsFile(path)
        held = [(part, file.get(part.keys)) for part in parts]
        plan = [(p, old, p.removed(old) if remove else p.added(old)) for p, old in held]
        plan = [(part, old, new) for part, old, new in plan if new != old]
        parts = [part for part, _, _ in plan]
        for part, _, new in plan:
            if new is None:
                file.drop(part.keys)
            else:
                file.put(part.keys, new)
        # Taking out exactly what would be put in loses nothing.
        is_undo = remove and all(part.added(new) == old for part, old, new in plan)
        return Change(path, parts, file.save(back_up=not is_undo) if write and plan else "")
    except (UrchinError, OSError) as error:
        return Change(path, parts, problem=explain(error))
