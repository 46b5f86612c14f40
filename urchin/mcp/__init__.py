"""The MCP server: `protocol` turns messages into replies, and `stdio` carries them."""
