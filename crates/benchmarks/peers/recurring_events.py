"""Times recurring-ical-events. Reads a job as JSON, and prints CPU seconds per call."""

import json
import sys
import time
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

job = json.loads(sys.argv[1])
zone = ZoneInfo(job["zone"])
data = Path(job["file"]).read_bytes()
first, last = job["window"]


def seconds(when):
    if not isinstance(when, datetime):
        when = datetime(when.year, when.month, when.day)
    return int(when.replace(tzinfo=when.tzinfo or zone).timestamp())


def busy():
    calendar = recurring_ical_events.of(icalendar.Calendar.from_ical(data))
    events = calendar.between(datetime.fromtimestamp(first, zone), datetime.fromtimestamp(last, zone))
    spans = [
        [max(seconds(event.start), first), min(seconds(event.end), last)]
        for event in events
        if event.get("TRANSP") != "TRANSPARENT" and event.get("STATUS") != "CANCELLED"
    ]
    merged = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged


calls, start = 0, time.process_time()
while calls == 0 or time.process_time() - start < job["seconds"]:
    if busy() != job["expected"]:
        sys.exit("the busy times differ")
    calls += 1
print((time.process_time() - start) / calls)
