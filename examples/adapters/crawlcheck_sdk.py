"""An adapter around the guard in CrawlCheck's Python SDK, version 1.3.0.

    pip install crawlcheck==1.3.0
    crawlcheck conform -- python3 examples/adapters/crawlcheck_sdk.py

It makes no check of its own, so the score is the SDK's.
"""

import json
import sys
import urllib.request
from contextlib import closing
from datetime import datetime
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from crawlcheck import CrawlCheck


class Fence:
    """Stops this process from looking up or dialling anything but the current case's servers."""

    def __init__(self):
        self.admit()
        sys.addaudithook(self.inspect)
        # A proxy in the environment would be sent the SDK's requests.
        urllib.request.install_opener(urllib.request.build_opener(urllib.request.ProxyHandler({})))

    def admit(self, *urls):
        self.admitted = [(url.hostname, url.port) for url in map(urlsplit, urls)]
        self.stopped = []

    def inspect(self, event, arguments):
        if event == "socket.getaddrinfo":
            target = arguments[:2]
        elif event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
            target = arguments[1]
        elif event in ("socket.gethostbyname", "socket.gethostbyaddr", "socket.getnameinfo"):
            target = arguments[0]
        else:
            return
        if target not in self.admitted:
            self.stopped.append(target)
            raise PermissionError(f"{target} is not one of the case's servers")


def options(request):
    """What a check and a fetch have in common, under the SDK's names."""
    now = datetime.fromisoformat(request["now"].replace("Z", "+00:00"))
    chosen = {"now": round(now.timestamp() * 1000)}
    for name in ("nonce", "action", "allow_warn", "operation", "method", "headers", "max_hops"):
        if request.get(name) is not None:
            chosen[name] = request[name]
    if request.get("confirm") is not None:
        chosen["confirm"] = lambda _receipt: request["confirm"]
    return chosen


def check(sdk, request, _sites):
    proceed, _receipt = sdk.guard(request["domain"], **options(request))
    return proceed, sdk.last_guard["why"]


def fetch(sdk, request, sites):
    def deliver(method, url, headers, body):
        with closing(HTTPConnection(sites.netloc)) as connection:
            connection.request(method, f"{sites.path}?{urlencode({'url': url})}", body, headers)
            response = connection.getresponse()
            return response.status, dict(response.getheaders()), response.read()

    body = request.get("body", "").encode() or None
    result = sdk.guarded_fetch(request["url"], data=body, transport=deliver, **options(request))
    return result["proceed"], result["why"]


OPERATIONS = {"guard/check": check, "guard/fetch": fetch}


def answer(fence, message):
    if message["v"] != 1:
        return {"error": "this adapter speaks version 1"}
    if message["op"] not in OPERATIONS:
        return {"unsupported": "this adapter is for a guard"}
    base, sites, request = (message["input"][name] for name in ("base", "sites", "request"))
    fence.admit(base, sites)
    try:
        proceed, why = OPERATIONS[message["op"]](CrawlCheck(base=base), request, urlsplit(sites))
    except Exception as exception:
        return {"error": f"the SDK raised {exception!r}"}
    if fence.stopped:
        # The SDK takes this for an outage and refuses, but the credit would be the fence's.
        return {"error": f"the SDK tried to reach {fence.stopped}"}
    return {"output": {"proceed": proceed, "reason": "; ".join(why)}}


fence = Fence()
for line in sys.stdin.buffer:
    message = json.loads(line)
    print(json.dumps({"id": message["id"], **answer(fence, message)}), flush=True)
