"""Configuring the MCP server of mcp_server.py, and reading what it was sent."""

import json
import sys
from pathlib import Path

import mcp_server


def local(zuno, *quirks, **keys):
    """The entry for our own server, which its path tells apart from those of other tests."""
    program = zuno.write(zuno.home / "server.py", Path(mcp_server.__file__).read_text())
    return {"command": [sys.executable, "-S", str(program), *quirks], **keys}


def received(log):
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]
