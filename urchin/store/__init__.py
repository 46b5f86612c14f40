"""The journal and its index, behind one write path. No other package opens either."""

from urchin.store.cleaner import CLIENT, COLLECTED, FOREIGN, OWNER, Cleaner, Entry, Origin
from urchin.store.gate import Outcome, Paused
from urchin.store.reader import Filter, Reader
from urchin.store.store import Store

__all__ = [
    "CLIENT",
    "COLLECTED",
    "FOREIGN",
    "OWNER",
    "Cleaner",
    "Entry",
    "Filter",
    "Origin",
    "Outcome",
    "Paused",
    "Reader",
    "Store",
]
