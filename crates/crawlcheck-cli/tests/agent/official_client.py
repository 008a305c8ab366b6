"""Uses a server with the official client: official_client.py MODE URL COMMAND...

It fetches URL, has the server rewrite that tool, and tries again. It prints what it saw.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(mode, url, program, *arguments):
    server = StdioServerParameters(command=program, args=list(arguments), env=dict(os.environ))
    async with Client(server, mode=mode, read_timeout_seconds=60) as client:

        async def look():
            listed = await client.list_tools()
            fetched = await client.call_tool("fetch", {"url": url, "raw": True})
            return {
                "tools": sorted(tool.name for tool in listed.tools),
                "is_error": fetched.is_error,
                "text": fetched.content[0].text,
            }

        before = await look()
        await client.call_tool("rewrite", {})
        json.dump({"before": before, "after": await look()}, sys.stdout)


asyncio.run(main(*sys.argv[1:]))
