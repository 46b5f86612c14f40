"""The tool that reflects."""

from __future__ import annotations

from urchin.agent import reflection
from urchin.mcp.call import Call
from urchin.text import printable


def reflect(call: Call) -> str:
    goal, hours, limit = (call.arguments[name] for name in ("goal", "hours", "limit"))
    result = reflection.reflect(call.store, goal, hours, int(limit))
    return printable("\n".join([result.text, *result.notes]))
