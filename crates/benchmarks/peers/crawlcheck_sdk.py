"""Times CrawlCheck's Python SDK. Reads a job as JSON, and prints CPU seconds per call."""

import json
import sys
import time

import crawlcheck

job = json.loads(sys.argv[1])
scope = dict(domain=job["domain"], action="read", operation=job["operation"])

if "receipt" in job:
    client = crawlcheck.CrawlCheck()
    policy = crawlcheck.key_policy_from(job["directory"])

    def call():
        receipt = json.loads(job["receipt"])
        in_scope, _ = crawlcheck.check_decision(receipt, nonce=job["nonce"], **scope)
        return in_scope and client.verify(receipt, online_keys=False, key_policy=policy)["accepted"]
else:
    client = crawlcheck.CrawlCheck(base=job["base"])

    def call():
        return client.guard(**scope)[0]


if not call():
    sys.exit("the SDK refused a sound receipt")
calls, start = 0, time.process_time()
while calls == 0 or time.process_time() - start < job["seconds"]:
    if not call():
        sys.exit("the SDK refused a sound receipt")
    calls += 1
print((time.process_time() - start) / calls)
