#!/usr/bin/env python3
"""A SchCP v0.4 guest that books, moves and cancels, written from the specification alone."""

import argparse
import base64
import hashlib
import http.client
import ipaddress
import json
import re
import secrets
import socket
import ssl
import sys
import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

SCHEMA = json.loads((Path(__file__).resolve().parents[2] / "spec/schemas/schcp.schema.json").read_bytes())
TYPES = {dict: "object", list: "array", str: "string", int: "integer", bool: "boolean", type(None): "null"}
TERMS = ("service_id", "slot", "price", "total", "place")


class Fault(Exception):
    """A refusal (§9.2), or something that the guest rejects (§6.3)."""


def require(condition, message):
    if not condition:
        raise Fault(message)


def fits(value, rule):
    """As much of JSON Schema as SchCP's schema uses."""
    if isinstance(rule, bool):
        return rule
    ok = ("$ref" not in rule or fits(value, SCHEMA["$defs"][rule["$ref"].split("/")[-1]])) \
        and ("type" not in rule or TYPES.get(type(value), "number") in rule["type"]) \
        and value == rule.get("const", value) and value in rule.get("enum", [value]) \
        and any(fits(value, option) for option in rule.get("anyOf", [True])) \
        and sum(fits(value, option) for option in rule.get("oneOf", [True])) == 1
    match value:
        case dict():
            known, other = rule.get("properties", {}), rule.get("additionalProperties", True)
            return ok and value.keys() >= set(rule.get("required", [])) \
                and all(fits(member, known.get(name, other)) for name, member in value.items())
        case list():
            return ok and rule.get("minItems", 0) <= len(value) <= rule.get("maxItems", len(value)) \
                and all(fits(item, rule.get("items", True)) for item in value)
        case str():
            return ok and rule.get("minLength", 0) <= len(value) <= rule.get("maxLength", len(value)) \
                and bool(re.fullmatch(rule.get("pattern", "(?s).*"), value))
        case int():
            return ok and rule.get("minimum", value) <= value <= rule.get("maximum", value)
    return ok


def parse(data, name=None, fault="malformed"):
    """§3.1: UTF-8 with no member twice, that fits the named schema. Null reads as absent."""
    def members(pairs):
        require(len(dict(pairs)) == len(pairs), f"{fault}: a member appears twice")
        return dict(pairs)
    value = json.loads(data.decode(), object_pairs_hook=members)
    require(fits(value, {"$ref": name} if name else {"type": "object"}), f"{fault}: not a valid {name or 'object'}")
    return json.loads(data, object_hook=lambda o: {k: v for k, v in o.items() if v is not None})


def meaning(value, name=None):
    """Times compare as instants (§3.1), and amounts and durations by value (§2.1)."""
    if isinstance(value, dict):
        return {key: meaning(member, key) for key, member in value.items()}
    if value and name in ("start", "end", "answer_by", "expires_at"):
        instant = datetime.fromisoformat(value)
        return instant.replace(microsecond=instant.microsecond // 1000 * 1000)
    if value and name == "retention":
        seconds = {"W": 604800, "D": 86400, "H": 3600, "M": 60, "S": 1}
        return sum(Decimal(n) * seconds[unit] for n, unit in re.findall(r"([\d.]+)(\w)", value))
    return Decimal(value) if name == "amount" else value


def agree(a, b, names, fault="terms_mismatch"):
    for name in names:
        require(meaning(a.get(name), name) == meaning(b.get(name), name), f"{fault}: {name} differs")


def b64(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def unb64(text):
    data = base64.urlsafe_b64decode(text + "==")
    require(b64(data) == text, "malformed: base64url is not canonical")
    return data


def thumbprint(x):
    return b64(hashlib.sha256(f'{{"crv":"Ed25519","kty":"OKP","x":"{x}"}}'.encode()).digest())


def small_order(point):
    """§3.1: `cryptography` lets these points pass. Their y is 0, ±1 or a root of the quartic."""
    y = int.from_bytes(point, "little") % 2**255
    return y * (y**2 - 1) * (121665 * y**4 - 243332 * y**2 + 121666) % (2**255 - 19) == 0


class Key:
    def __init__(self):
        private = Ed25519PrivateKey.generate()
        self.sign, self.x = private.sign, b64(private.public_key().public_bytes_raw())
        self.kid = thumbprint(self.x)
        self.id = "urn:ietf:params:oauth:jwk-thumbprint:sha-256:" + self.kid


def fetch(url, dns, name, body=None, headers=(), limit=2**20):
    """One exchange: no redirect (§2.1), a capped read, and a checked address (§7.3)."""
    target = urlsplit(url)
    if dns is None:
        address = socket.getaddrinfo(target.hostname, target.port or 443)[0][4][:2]
        require(ipaddress.ip_address(address[0]).is_global, f"{target.hostname} is not a public address")
    else:
        require(target.hostname in dns, f"{target.hostname} is not in the domain map")
        origin = urlsplit(dns[target.hostname])
        address = origin.hostname, origin.port or 80
    link = http.client.HTTPConnection(*address, timeout=20)
    link.connect()
    if dns is None:
        link.sock = ssl.create_default_context().wrap_socket(link.sock, server_hostname=target.hostname)
    path = target._replace(scheme="", netloc="").geturl()
    link.request("POST" if body else "GET", path, body, {"Host": target.netloc, **dict(headers)})
    answer = link.getresponse()
    data = answer.read(limit + 1)
    link.close()
    require(len(data) <= limit, f"{url} sent more than {limit} bytes")
    if answer.status >= 400 and "json" in answer.getheader("Content-Type", ""):
        raise Fault("refused: {code} {reason}: {message!r}".format_map(parse(data, "Refusal")))
    require(200 <= answer.status < 300, f"{url} answered HTTP {answer.status}")
    return parse(data, name)


def discover(domain, host_id, dns):
    """Return a host's document, and the grounds on which its endpoint is authorized (§2.3)."""
    def well_known(domain):
        doc = fetch(f"https://{domain}/.well-known/scheduling.json", dns, "DiscoveryDocument")
        require(doc["host"].get("domain") == domain, f"the document at {domain} is for another domain")
        return doc

    def listed(domain, host_id):
        doc = fetch(f"https://{domain}/.well-known/scheduling-operator.json", dns, "OperatorDocument", limit=2**23)
        found = [listing for listing in doc["hosts"] if listing["id"] == host_id]
        require(doc["operator"]["domain"] == domain and found, f"{domain} does not list {host_id}")
        return found[0]

    def endpoint_on(domain):
        return domain and f".{urlsplit(doc['endpoint']).hostname}".endswith(f".{domain}")

    source = host_id and listed(domain, host_id)["url"]
    doc = fetch(source, dns, "DiscoveryDocument") if source else well_known(domain)
    own, endpoint = doc["host"].get("domain"), doc["endpoint"]
    if source:
        require(doc["host"]["id"] == host_id, "the listing leads to another host")
        doc = well_known(own) if own else doc  # Step 1
        require((doc["host"]["id"], doc["endpoint"]) == (host_id, endpoint), f"{own} disowns the listing")
    if endpoint_on(own):  # Step 2
        return doc, "own domain"
    operator = doc.get("operator", {}).get("domain")  # Step 3
    require(endpoint_on(operator), "the endpoint is on neither the host's domain nor its operator's")
    listing = listed(operator, doc["host"]["id"])
    require((listing["endpoint"], listing.get("domain")) == (endpoint, own), f"{operator} disowns the host")
    require(own or listing["url"] == source, "the document did not come from its listing")  # Step 4
    return doc, "two-sided" if own else "operator-asserted"


class Guest:
    """A person and their agent, with one booking of one service at one host."""

    def __init__(self, doc, service, dns):
        self.doc, self.service, self.dns = doc, service, dns
        self.person, self.agent = Key(), Key()
        self.open_mandate, self.open_consent = self.mandate()
        self.place = {"kind": service["location"]}  # §4.3
        if service["location"] != "host":
            self.place["address"] = "1 Example Street"

    def mandate(self, **closed):
        """§3.3: return a root mandate, and the consent that a receipt will show for it (§5.3)."""
        now, jti = int(time.time()), secrets.token_urlsafe()
        header = {"alg": "EdDSA", "typ": "schcp-mandate+jwt",
                  "jwk": {"kty": "OKP", "crv": "Ed25519", "x": self.person.x}}
        claims = {"iss": self.person.id, "sub": self.person.id, "aud": self.doc["endpoint"],
                  "iat": now, "exp": now + 600, "jti": jti, "cnf": {"jkt": self.agent.kid},
                  "scope": ["hold", "book", "reschedule", "cancel"],
                  "constraints": {"services": [self.service["id"]], **closed}}
        text = ".".join(b64(json.dumps(part).encode()) for part in (header, claims))
        consent = {"approved": "offer" if closed else "limits", "mandate": jti}
        return f"{text}.{b64(self.person.sign(text.encode()))}", consent

    def post(self, route, request, answer, mandate=None):
        """§3.2: sign the method, the public URL and these headers, in this order."""
        url, body = self.doc["endpoint"] + route, json.dumps(request).encode()
        headers = {"schcp-agent-key": self.agent.x,
                   "content-digest": f"sha-256=:{base64.b64encode(hashlib.sha256(body).digest()).decode()}:",
                   "schcp-mandate": mandate or self.open_mandate, "idempotency-key": secrets.token_urlsafe()}
        covered = {"@method": "POST", "@target-uri": url, **headers}
        params = (f'({" ".join(map(json.dumps, covered))});created={int(time.time())}'
                  f';nonce="{secrets.token_urlsafe()}";alg="ed25519";keyid="{self.agent.kid}"')
        base = "\n".join(f'"{name}": {value}' for name, value in {**covered, "@signature-params": params}.items())
        headers |= {"signature": f"schcp=:{base64.b64encode(self.agent.sign(base.encode())).decode()}:",
                    "signature-input": f"schcp={params}", "content-type": "application/json", "schcp-version": "0.4"}
        return fetch(url, self.dns, answer, body, headers)

    def verify(self, token, kind):
        """Return the claims of an offer or a receipt, with faults in the order of §6.3."""
        head, payload, signature = map(unb64, token.split("."))
        header = parse(head)
        require(header.get("alg") == "EdDSA" and "crit" not in header, "malformed: not a plain EdDSA token")
        require(header.get("typ") == f"schcp-{kind}+jwt", f"wrong_type: expected the {kind}")
        key = next((unb64(k["x"]) for k in self.doc["keys"] if thumbprint(k["x"]) == header.get("kid")), None)
        require(key, f"unknown_key: the host does not list the key of the {kind}")
        require(not small_order(key) and not small_order(signature[:32]), "bad_signature: a point of small order")
        try:
            Ed25519PublicKey.from_public_bytes(key).verify(signature, token.rpartition(".")[0].encode())
        except InvalidSignature:
            raise Fault(f"bad_signature: on the {kind}") from None
        claims = parse(payload, f"{kind.title()}Claims", "invalid_claims")
        require(claims["iss"] == self.doc["host"]["id"], f"wrong_host: the {kind} has another issuer")
        return claims

    def free_slots(self):
        """§5.1: the next thirty days, from tomorrow."""
        start, end = ((datetime.now(UTC) + timedelta(days)).isoformat(timespec="seconds") for days in (1, 31))
        query = {"service_id": self.service["id"], "from": start, "to": end}
        return self.post("/availability", query, "Availability")["slots"]

    def check_offer(self, reply, free, before=None):
        """§6.1: verify the offer in a hold or, given the receipt before it, in a proposal."""
        offer = self.verify(reply["offer"], "offer")
        agree(offer["host"], self.doc["host"] | {"endpoint": self.doc["endpoint"]}, ["endpoint", "owner"], "wrong_host")
        change = offer["kind"] == "change"
        require(change == ("booking_id" in offer) == ("prev" in offer), "inconsistent: the offer's kind")
        require(offer["iat"] < offer["exp"], "inconsistent: the offer ends before it begins")
        require(("price" in offer) == ("total" in offer) == ("lines" in offer), "inconsistent: half a price")
        if "price" in offer:  # §5.2
            money = [offer["price"], offer["total"], *(line["amount"] for line in offer["lines"])]
            price, total, *lines = (Decimal(m["amount"]) for m in money)
            require(len({m["currency"] for m in money}) == 1 and price <= total == sum(lines), "inconsistent: the total")
        offer["offer_sha256"] = hashlib.sha256(reply["offer"].encode()).hexdigest()
        offer["expires_at"] = datetime.fromtimestamp(offer["exp"], UTC).isoformat()
        if before:
            for signed_or_not in offer, reply:
                agree(signed_or_not, before["booking"], ["booking_id"], "wrong_booking")
            agree(offer, before["booking"] | before | {"prev": before["offer_sha256"]}, ["prev", "retention", "place"])
        agree(offer, reply, ["offer_sha256", "expires_at", *(("slot", "price", "total") if before else (*TERMS, "hold_id"))])
        # §6: it is what was asked for, and so within the mandate.
        asked = free | {"kind": "change" if before else "booking", "sub": self.person.id, "service_id": self.service["id"]}
        agree(offer | offer["slot"], asked, ["kind", "sub", "service_id", "start", "end", "price", "total"])
        agree(offer["place"], self.place, ["kind"] if self.place["kind"] == "host" else ["kind", "name", "address"])
        return offer

    def check_receipt(self, reply, status, before=None):
        """§6.2: verify a receipt against the accepted offer, and against the receipt before it."""
        receipt = self.verify(reply["receipt"], "receipt")
        booking = receipt["booking"]
        agree(receipt, booking | booking.get("meeting", {}), ["offer_sha256", "contract_sha256"], "inconsistent")
        require("proposal" not in booking, "inconsistent: a move waits at a host that does not approve")
        agree(receipt, self.offer, ["sub"], "wrong_booking")
        if before:  # Each step here changes the offer or the status, so the sequence must rise.
            agree(booking, before["booking"], ["booking_id"], "wrong_booking")
            require(booking["sequence"] > before["booking"]["sequence"], "terms_mismatch: the sequence did not rise")
        agree(booking | receipt, self.offer | {"consent": self.consent}, [*TERMS, "offer_sha256", "retention", "consent"])
        require(booking["status"] == status, f"terms_mismatch: the booking is {booking['status']}")
        return receipt

    def accept(self, route, offer, **request):
        """§5.3: accept an offer by its hash, which the person signs if the host demands it."""
        named = {"offer_sha256": offer["offer_sha256"]}
        closed = self.doc["policies"]["closed_mandate"] == "always"
        mandate, self.consent = self.mandate(**named) if closed else (self.open_mandate, self.open_consent)
        self.offer = offer
        return self.post(route, request | named, "BookingReply", mandate)

    def book(self, free):
        """§5.2 and §5.3."""
        place = {} if self.place["kind"] == "host" else {"place": self.place}
        hold = self.post("/holds", {"service_id": self.service["id"], "start": free["start"], **place}, "Hold")
        offer = self.check_offer(hold, free)
        reply = self.accept(f"/holds/{offer['hold_id']}/confirm", offer)
        return self.check_receipt(reply, "confirmed")

    def move(self, before, free):
        """§5.7."""
        route = f"/bookings/{before['booking']['booking_id']}"
        proposal = self.post(f"{route}/change-offer", {"start": free["start"]}, "Proposal")
        offer = self.check_offer(proposal, free, before)
        reply = self.accept(f"{route}/change", offer, sequence=before["booking"]["sequence"])
        return self.check_receipt(reply, "confirmed", before)

    def cancel(self, before):
        """§5.6."""
        reply = self.post(f"/bookings/{before['booking']['booking_id']}/cancel", {}, "BookingReply")
        return self.check_receipt(reply, "cancelled", before)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domain", metavar="DOMAIN", type=str.lower)
    parser.add_argument("--host", metavar="ID", help="the host to find, when DOMAIN is its operator")
    parser.add_argument("--dns", metavar="URL", help="a map from domains to local origins, for tests")
    args = parser.parse_args()
    require(fits(args.domain, {"$ref": "Domain"}), f"{args.domain!r} is not a domain")
    dns = None if args.dns is None else fetch(args.dns, {urlsplit(args.dns).hostname: args.dns}, None)
    doc, grounds = discover(args.domain, args.host, dns)
    require(doc["policies"]["approval"] == "automatic", "this host approves by hand (§5.9), and this guest cannot wait")
    service = next((s for s in doc["services"] if s["duration"] != "open"), None)
    require(service, "every service here is open-ended, so no booking could be moved (§4.2)")
    guest = Guest(doc, service, dns)
    slots = guest.free_slots()
    require(len(slots) >= 2, "fewer than two slots are free")

    def report(step, receipt):
        booking = receipt["booking"]
        print(f"{step} {booking['booking_id']}: {booking['service_id']} at {booking['slot']['start']}, "
              f"sequence {booking['sequence']}, consent by {receipt['consent']['approved']} ({grounds})")
        return receipt

    receipt = report("booked", guest.book(slots[0]))
    try:
        receipt = report("moved", guest.move(receipt, slots[-1]))
    except Fault:  # The keys end with this run, so leave no booking behind.
        guest.post(f"/bookings/{receipt['booking']['booking_id']}/cancel", {}, "BookingReply")
        raise
    report("cancelled", guest.cancel(receipt))


if __name__ == "__main__":
    try:
        main()
    except (Fault, OSError, http.client.HTTPException) as error:
        sys.exit(f"guest: {error}")
    except (ValueError, RecursionError) as error:
        sys.exit(f"guest: malformed: {error}")
