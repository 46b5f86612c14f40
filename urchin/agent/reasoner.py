"""The model endpoint: Ollama's generate or chat route, or an OpenAI-compatible one."""

from __future__ import annotations

import re
import time
from typing import Any

from urchin import jsonl
from urchin.config import Settings
from urchin.errors import InvalidInput, RequestError, UrchinError
from urchin.jsonl import Json
from urchin.net import Connection, Response
from urchin.text import clip, well_formed

_GENERATE, _CHAT, _COMPLETIONS = "/api/generate", "/api/chat", "/chat/completions"
_REPLY_TOKENS = 600
_CONTEXT_TOKENS = 8192  # Ollama's default is half that, and it cuts a longer prompt silently.
_LONGEST_REPLY = 20_000


class ReasonerError(UrchinError):
    """The model gave nothing that can be used."""


def _routes(url: str) -> tuple[str, list[str]]:
    """The base of the URL, and the routes to try below it."""
    address, mark, query = url.partition("?")
    address = address.rstrip("/")
    for route in (_GENERATE, _CHAT, _COMPLETIONS):
        if address.endswith(route):
            return address.removesuffix(route) + mark + query, [route]
    if address.endswith("/v1"):
        return address + mark + query, [_COMPLETIONS]
    return address.removesuffix("/api") + mark + query, [_CHAT, "/v1" + _COMPLETIONS, _COMPLETIONS]


class Reasoner:
    """One conversation with the model. All its requests share `reasoner_seconds`."""

    def __init__(self, settings: Settings) -> None:
        base, self._routes = _routes(settings.reasoner_url)
        self._connection = Connection(base, token=settings.reasoner_token, allow_http=True)
        self._model = settings.reasoner_model
        self._seconds = settings.reasoner_seconds
        self._deadline = time.monotonic() + self._seconds
        self._tuned = True

    def close(self) -> None:
        self._connection.close()

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def ask(self, messages: list[Json]) -> str:
        reply = self._post(messages)
        while reply.status in (404, 405) and len(self._routes) > 1 and not _blames_model(reply):
            del self._routes[0]
            reply = self._post(messages)
        if reply.status == 400 and self._tuned and self._routes[0].endswith(_COMPLETIONS):
            self._tuned = False  # OpenAI's reasoning models refuse both of the options.
            reply = self._post(messages)
        if reply.status != 200:
            raise reply.failure(self._connection.origin)
        return _text_of(reply.body, self._routes[0])

    def _post(self, messages: list[Json]) -> Response:
        route = self._routes[0]
        self._connection.timeout = self.seconds_left()
        try:
            return self._connection.request("POST", route, jsonl.dump(self._body(route, messages)))
        except RequestError:
            if self.seconds_left() > 0.05:
                raise
            raise ReasonerError(f"no answer within reasoner_seconds, {self._seconds} s") from None

    def _body(self, route: str, messages: list[Json]) -> Json:
        body: Json = {"model": self._model, "stream": False}
        if route.endswith(_COMPLETIONS):
            tuning = {"temperature": 0, "max_tokens": _REPLY_TOKENS} if self._tuned else {}
            return {**body, "messages": messages, **tuning}
        options = {"temperature": 0, "num_predict": _REPLY_TOKENS, "num_ctx": _CONTEXT_TOKENS}
        body.update(options=options, think=False)  # Thinking would use up the reply's tokens.
        if route == _CHAT:
            return {**body, "messages": messages}
        return {**body, "prompt": "\n\n".join(message["content"] for message in messages)}


def _blames_model(reply: Response) -> bool:
    """An unknown model is a 404, like an unknown route."""
    return b"model" in reply.body[:300] and jsonl.load_object(reply.body) is not None


def _text_of(body: bytes, route: str) -> str:
    try:
        value: Any = jsonl.load(body)
        if error := value.get("error"):
            raise ReasonerError(f"the endpoint reported: {clip(str(error), 200)}")
        if route.endswith(_COMPLETIONS):
            value = value["choices"][0]
        text = value["response"] if route == _GENERATE else value["message"]["content"] or ""
        spoken = re.sub(r"(?s)<think>.*?(?:</think>|$)", "", text[:_LONGEST_REPLY])
    except (InvalidInput, AttributeError, LookupError, TypeError):
        raise ReasonerError(f"the reply is not in the format of {route}") from None
    return well_formed(spoken).strip()
