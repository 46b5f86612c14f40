"""Urchin: one private, local memory for AI tools, the shell and git."""

# This file and __main__.py must run on Python 3.6, to tell its users what they need.
__version__ = "1.0.0"
__all__ = ["Client", "Event", "RequestError", "UrchinError"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from urchin.errors import RequestError, UrchinError
    from urchin.sdk import Client, Event
else:

    def __getattr__(name):
        """Load the SDK on first use: commands should not pay for its HTTP imports."""
        if name not in __all__:
            raise AttributeError(f"module 'urchin' has no attribute {name!r}")
        from urchin import sdk

        return getattr(sdk, name)
