"""A raw MCP client on a real `urchin mcp` process."""

import itertools
import json

from tests.support import HomeCase

META = "io.modelcontextprotocol/"
MODERN = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}


class Pipe:
    def __init__(self, process):
        self.process, self.ids = process, itertools.count()

    def send(self, message):
        line = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def request(self, method, **params):
        self.send({"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params})
        return self.receive()

    def result(self, tool, **arguments):
        return self.request("tools/call", name=f"urchin_{tool}", arguments=arguments)["result"]

    def call(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result["isError"], result
        return result["content"][0]["text"]


class McpCase(HomeCase):
    def connect(self, **options):
        return Pipe(self.start("mcp", **options))
