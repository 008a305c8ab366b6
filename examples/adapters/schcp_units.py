"""The start of an SchCP implementation, with its adapter: durations and money (spec §2.1).

    schcp vectors -- python3 examples/adapters/schcp_units.py

To cover another list of vectors, add it to OPERATIONS. Until then its cases are skipped.
"""

import json
import re
import sys

LIMIT = 2**53 - 1
# Only what the vectors use. A real implementation needs all of ISO 4217.
DECIMALS = {"BHD": 3, "CAD": 2, "JPY": 0, "KWD": 3}
DURATION = re.compile(
    r"P(?:(\d+)W|(?!$)(?:(\d+)D)?(?:T(?!$)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)(?:\.(\d{1,3}))?S)?)?)",
    re.ASCII,
)


class Invalid(Exception):
    """Input that the specification refuses, under the name that it gives."""


def duration(text):
    match = DURATION.fullmatch(text)
    if not match:
        raise Invalid("invalid_duration")
    *whole, fraction = match.groups("0")
    units = (604_800_000, 86_400_000, 3_600_000, 60_000, 1000)
    total = sum(int(count) * unit for count, unit in zip(whole, units))
    total += int(fraction.ljust(3, "0"))
    if total > LIMIT:
        raise Invalid("invalid_duration")
    return {"milliseconds": total, "canonical": canonical_duration(total)}


def canonical_duration(total):
    days, rest = divmod(total, 86_400_000)
    hours, rest = divmod(rest, 3_600_000)
    minutes, rest = divmod(rest, 60_000)
    time = f"{hours}H" if hours else ""
    if minutes or (hours and rest):
        time += f"{minutes}M"
    if rest or not total:
        time += decimal(rest, 3).rstrip("0").rstrip(".") + "S"
    return "P" + (f"{days}D" if days else "") + (f"T{time}" if time else "")


def scaled(text, places):
    """The decimal `text`, times ten to the power of `places`."""
    if not re.fullmatch(r"(0|[1-9][0-9]*)(\.[0-9]+)?", text):
        raise Invalid("not_decimal")
    whole, _, fraction = text.partition(".")
    if len(fraction) > places:
        raise Invalid("too_precise")
    return in_range(int(whole + fraction.ljust(places, "0")))


def decimal(number, places):
    whole, fraction = divmod(number, 10**places)
    return f"{whole}.{fraction:0{places}}" if places else str(whole)


def in_range(number):
    if number > LIMIT:
        raise Invalid("overflow")
    return number


def parse(amount, currency):
    if currency not in DECIMALS:
        raise Invalid("unknown_currency")
    return scaled(amount, DECIMALS[currency])


def to_money(minor_units, currency):
    return {"amount": decimal(in_range(minor_units), DECIMALS[currency]), "currency": currency}


def common_currency(amounts):
    if any(money["currency"] != amounts[0]["currency"] for money in amounts):
        raise Invalid("different_currencies")
    return amounts[0]["currency"]


def percentage(money, percent):
    millionths = parse(**money) * scaled(percent, 4)
    return {"money": to_money((millionths + 500_000) // 1_000_000, money["currency"])}


def add(amounts):
    if not amounts:
        raise Invalid("empty_sum")
    currency = common_currency(amounts)
    return {"money": to_money(sum(parse(**money) for money in amounts), currency)}


def compare(left, right):
    common_currency([left, right])
    difference = parse(**left) - parse(**right)
    return {"order": (difference > 0) - (difference < 0)}


OPERATIONS = {
    "durations/cases": duration,
    "money/parsing": lambda **inputs: {"minor_units": parse(**inputs)},
    "money/formatting": lambda **inputs: {"amount": to_money(**inputs)["amount"]},
    "money/percentages": percentage,
    "money/sums": add,
    "money/comparisons": compare,
}


def answer(request):
    if request["v"] != 1:
        return {"error": "this adapter speaks version 1"}
    if request["op"] not in OPERATIONS:
        return {"unsupported": "only durations and money are written"}
    try:
        return {"output": OPERATIONS[request["op"]](**request["input"])}
    except Invalid as invalid:
        # A refusal is an output. Any other exception is a crash, and fails the case.
        return {"output": {"error": str(invalid)}}


for line in sys.stdin.buffer:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], **answer(request)}), flush=True)
