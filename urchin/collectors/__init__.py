"""Collectors read other tools' histories into the store. `contract.py` says what one is."""

from __future__ import annotations

from urchin.collectors.table import TABLE, resume_command

__all__ = ["SOURCES", "resume_command"]

SOURCES = tuple(source.name for source in TABLE)
