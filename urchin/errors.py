"""Errors whose message is meant for the user. Each surface translates them once."""

from __future__ import annotations


class UrchinError(Exception):
    """The work failed; the message names the cause."""


class InvalidInput(UrchinError):
    """A value has the wrong shape."""


class BlankInput(InvalidInput):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} must not be empty")


class TooLarge(InvalidInput):
    """A value is past a stated limit."""


class NotFound(UrchinError):
    """A reference names nothing, or more than one thing."""


class RequestError(UrchinError):
    """An HTTP request failed. `status` is None when no answer arrived."""

    def __init__(self, message: str, status: int | None = None, body: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.body = body


def explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) or type(error).__name__


def suggestion(word: str, choices: list[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), choices, n=1)
    return f"; did you mean {close[0]}?" if close else ""
