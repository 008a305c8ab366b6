"""A mail server on loopback. It prints its port, and then each message as one line of JSON.

It wants the user `shop` with the password `s3cret/#`, and repeats a wrong one in its refusal.
It puts off the first mail to `greylisted@`, and never answers for `hangs@`.
Given `smtps` or `starttls`, and a file with a certificate and its key, it takes mail only over TLS.
"""

import asyncio
import email
import email.policy
import json
import logging
import ssl
import sys
from email.message import MIMEPart

import icalendar
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session


def authenticate(
    server: SMTP, session: Session, envelope: Envelope, mechanism: str, login: LoginPassword
) -> AuthResult:
    if (login.login, login.password) == (b"shop", b"s3cret/#"):
        return AuthResult(success=True)
    refusal = f"535 5.7.8 {login.password.decode()} is wrong"
    return AuthResult(success=False, handled=False, message=refusal)


def describe_invitation(part: MIMEPart) -> dict[str, object]:
    calendar = icalendar.Calendar.from_ical(part.get_content())
    [event] = calendar.walk("VEVENT")
    return {
        "methods": [part.get_param("method"), calendar["METHOD"]],
        "start": event.decoded("DTSTART").isoformat(),
        **{name.lower(): event[name] for name in ("UID", "SEQUENCE", "STATUS", "SUMMARY")},
        **{name.lower(): event[name] for name in ("ORGANIZER", "ATTENDEE")},
    }


class Handler:
    def __init__(self) -> None:
        self.has_put_off = False

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if address.startswith("hangs@"):
            print(json.dumps({"hangs": address}), flush=True)
            await asyncio.Event().wait()
        if address.startswith("greylisted@") and not self.has_put_off:
            self.has_put_off = True
            return "451 4.7.1 Come back later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        message = email.message_from_bytes(
            envelope.original_content or b"", policy=email.policy.default
        )
        text = message.get_body(("plain",))
        described = {
            "recipients": envelope.rcpt_tos,
            "header_names": sorted(message.keys()),
            "from": message["From"],
            "subject": message["Subject"],
            "lines": text.get_content().splitlines() if text else [],
            "invitations": [describe_invitation(part) for part in message.iter_attachments()],
        }
        print(json.dumps(described), flush=True)
        return "250 OK"


def tls_context_for(mode: str) -> ssl.SSLContext | None:
    if sys.argv[1:2] != [mode]:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(sys.argv[2])
    return context


async def main() -> None:
    logging.disable()
    handler = Handler()
    starttls = tls_context_for("starttls")

    def connection() -> SMTP:
        return SMTP(
            handler,
            hostname="localhost",
            authenticator=authenticate,
            auth_required=True,
            auth_require_tls=starttls is not None,
            tls_context=starttls,
            require_starttls=starttls is not None,
        )

    loop = asyncio.get_running_loop()
    server = await loop.create_server(connection, "127.0.0.1", 0, ssl=tls_context_for("smtps"))
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
