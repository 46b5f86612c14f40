"""Registering Urchin with the programs that speak MCP."""

from urchin.clients.health import wiring

__all__ = ["wiring"]
