"""Drives a stdio MCP server with the official Python client.

Usage: mcp_client.py JOB, where JOB is JSON: {"command": [...], "elicitation": bool, "calls": [...]}.
An optional "mode" is the client's: "auto" (the default), "legacy" or a protocol version.

A call is {"tool", "arguments", "answer"?}. `answer` is what the person says to each question
during that call: "yes", "no", "decline" or "cancel" (the default). An argument of the form
{"$ref": "/0/result/slots/0/start"} is a JSON pointer into the outcomes so far.

Prints {"tools": [...], "calls": [{"is_error", "result", "questions"}]}.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters, types


def resolved(value, outcomes):
    if isinstance(value, list):
        return [resolved(item, outcomes) for item in value]
    if not isinstance(value, dict):
        return value
    if "$ref" not in value:
        return {name: resolved(member, outcomes) for name, member in value.items()}
    found = outcomes
    for step in value["$ref"].split("/")[1:]:
        found = found[int(step) if isinstance(found, list) else step]
    return found


async def drive(job):
    outcomes = []

    async def person(_context, form):
        questions.append(form.message)
        answer = call.get("answer", "cancel")
        if answer not in ("yes", "no"):
            return types.ElicitResult(action=answer)
        fields = form.requested_schema["properties"]
        return types.ElicitResult(action="accept", content=dict.fromkeys(fields, answer == "yes"))

    program, *arguments = job["command"]
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    callback = person if job["elicitation"] else None
    mode = job.get("mode", "auto")
    async with Client(server, mode=mode, elicitation_callback=callback, read_timeout_seconds=60) as client:
        listed = await client.list_tools()
        for call in job["calls"]:
            questions = []
            reply = await client.call_tool(call["tool"], resolved(call["arguments"], outcomes))
            outcomes.append(
                {"is_error": reply.is_error, "result": reply.structured_content, "questions": questions}
            )
    tools = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in listed.tools]
    return {"tools": tools, "calls": outcomes}


json.dump(asyncio.run(drive(json.loads(sys.argv[1]))), sys.stdout)
