"""Moving events between journals: through a folder, a hub or a file.

Every merge is a union by id, so order and repetition do not matter.
"""

from urchin.sync.rounds import sync_if_due

__all__ = ["sync_if_due"]
