"""One value in another program's JSON settings. The text around it is never respelled."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from urchin.errors import InvalidInput

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_GAP = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str
    start: int
    value: int
    end: int


def _plain(text: str) -> str:
    """The text with its comments and trailing commas blanked out."""
    for extra in (r"//[^\n]*|(?s:/\*.*?(?:\*/|\Z))", r",(?=\s*[]}])"):
        text = re.sub(f"({_STRING})|{extra}", lambda m: m[1] or re.sub(".", " ", m[0]), text)
    return text


def get(text: str, keys: Sequence[str]) -> Any:
    """The value at these keys, or None. Reading forgives comments."""
    try:
        value = json.loads(_plain(text).rstrip() or "{}")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"it is not valid JSON: {error}") from None
    for depth, key in enumerate(keys):
        if not isinstance(value, dict):
            raise InvalidInput(f"{keys[depth - 1] if depth else 'it'} is not a JSON object")
        if (value := value.get(key)) is None:
            break
    return value


def snippet(keys: Sequence[str], value: Any) -> str:
    return _spelled(_nested(keys, value), "  ", "\n")


def _nested(keys: Sequence[str], value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _spelled(value: Any, step: str, newline: str) -> str:
    return json.dumps(value, indent=step or None, ensure_ascii=False).replace("\n", newline)


def _skip(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    assert gap
    return gap.end()


def _members(text: str, at: int, key: str) -> tuple[list[_Member], _Member | None, int]:
    """The members of the object at `at`, the one with this key, and where the object closes."""
    members, at = [], _skip(text, at + 1)
    while text[at] != "}":
        name, after = _decode(text, at)
        value = _skip(text, after)
        members.append(_Member(name, at, value, _decode(text, value)[1]))
        at = _skip(text, members[-1].end)
    named = [member for member in members if member.key == key]
    if len(named) > 1:
        raise InvalidInput(f"it has the key {key} twice")
    return members, named[0] if named else None, at


def _start(text: str, keys: Sequence[str]) -> int:
    get(text, keys)
    if _plain(text) != text:
        raise InvalidInput("it has comments or trailing commas")
    return text.index("{")


def put(text: str, keys: Sequence[str], value: Any) -> str:
    text = text if text.strip() else "{}\n"
    at = _start(text, keys)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'\n([ \t]+)"', text)
    step = indented[1] if indented else "" if '"' in text and "\n" not in text.strip() else "  "
    for depth, key in enumerate(keys, 1):
        members, member, close = _members(text, at, key)
        if member is None or depth == len(keys) or text[member.value] != "{":
            break
        at = member.value
    margin = step and newline + step * depth
    new = _spelled(_nested(keys[depth:], value), step, margin)
    if member:
        return text[: member.value] + new + text[member.end :]
    new = f'{margin}"{key}": {new}'
    if members:
        return f"{text[: members[-1].end]},{new}{text[members[-1].end :]}"
    return text[: at + 1] + new + margin.removesuffix(step) + text[close:]


def drop(text: str, keys: Sequence[str]) -> str:
    """The text without the value at these keys, which exists."""
    inner = _start(text, keys)
    for key in keys:
        members, member, close = _members(text, at := inner, key)
        assert member
        inner = member.value
    if len(members) == 1:
        return text[: at + 1] + text[close:]
    if place := [member.key for member in members].index(keys[-1]):
        return text[: members[place - 1].end] + text[members[place].end :]
    return text[: members[0].start] + text[members[1].start :]
