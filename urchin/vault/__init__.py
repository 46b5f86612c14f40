"""Daily notes in a Markdown vault."""

from urchin.vault.projection import Note, keep_current, project, refresh

__all__ = ["Note", "keep_current", "project", "refresh"]
