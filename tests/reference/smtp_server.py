"""An SMTP server on loopback, which appends each message to `messages.jsonl` as Python's `email` reads it.

Addresses and subjects choose its replies. It ends when its standard input does.
"""

import argparse
import asyncio
import email
import email.policy
import json
import ssl
import sys
from email.message import EmailMessage
from pathlib import Path
from typing import Any

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

parser = argparse.ArgumentParser()
parser.add_argument("port", type=int)
parser.add_argument("--starttls", nargs=2, metavar=("CERTIFICATE", "KEY"))
parser.add_argument("--implicit-tls", nargs=2, metavar=("CERTIFICATE", "KEY"))
parser.add_argument("--account", nargs=2, metavar=("USER", "PASSWORD"))
parser.add_argument("--without", action="append", default=[], metavar="MECHANISM")
options = parser.parse_args()

RECIPIENTS = {"unknown": "550 5.1.1 No such user", "full": "452 4.2.2 Mailbox full"}


def describe(message: EmailMessage) -> dict[str, Any]:
    def body(kind: str) -> str | None:
        part = message.get_body((kind,))
        return part.get_content().replace("\r\n", "\n").rstrip("\n") if part else None

    def attachment(part: Any) -> list[Any]:
        return [part.get_filename(), part.get_content_type(), part.get_payload(decode=True).hex()]

    return {
        "headers": [[name, str(value)] for name, value in message.items()],
        "text": body("plain"),
        "html": body("html"),
        "attachments": [attachment(part) for part in message.iter_attachments()],
        "defects": [repr(defect) for part in message.walk() for defect in part.defects],
    }


class Handler:
    async def handle_MAIL(self, _: SMTP, session: Session, envelope: Envelope, address: str, __: list[str]) -> str:
        if options.account and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address.startswith("banned@"):
            return "550 5.7.1 Not from you"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, _: SMTP, __: Session, envelope: Envelope, address: str, ___: list[str]) -> str:
        user = address.split("@")[0]
        if str(envelope.mail_from).startswith("unowned@"):
            return "553 5.7.1 Sender address rejected: not owned by user"
        if user == "greylisted" and not Path("admit").exists():
            return "450 4.7.1 Greylisted"
        if user not in RECIPIENTS:
            envelope.rcpt_tos.append(address)
        return RECIPIENTS.get(user, "250 OK")

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        message = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.default)
        if message["Subject"] == "spam":
            return "554 5.7.1 Looks like spam"
        if message["Subject"] == "busy" and is_first("busy"):
            return "451 4.3.0 Try again"
        how = {
            "recipients": envelope.rcpt_tos,
            "encrypted": bool(server.transport and server.transport.get_extra_info("ssl_object")),
            "peer": str(session.peer),
        }
        with Path("messages.jsonl").open("a") as messages:
            print(json.dumps(how | describe(message)), file=messages)
        if message["Subject"] == "hang" and is_first("hang"):
            await asyncio.Future()
        return "250 OK"


def is_first(event: str) -> bool:
    first = not Path(event).exists()
    Path(event).touch()
    return first


def authenticate(_: SMTP, __: Session, ___: Envelope, ____: str, given: LoginPassword) -> AuthResult:
    if [given.login.decode(), given.password.decode()] == options.account:
        return AuthResult(success=True)
    # It quotes the password, to show whether the client would pass that on.
    return AuthResult(success=False, handled=False, message=f"535 5.7.8 {given.password.decode()} is wrong")


def tls(files: list[str] | None) -> ssl.SSLContext | None:
    if not files:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(files[0], files[1])
    return context


def session() -> SMTP:
    return SMTP(
        Handler(),
        hostname="localhost",
        enable_SMTPUTF8=True,
        tls_context=tls(options.starttls),
        authenticator=authenticate,
        auth_require_tls=bool(options.starttls),
        auth_exclude_mechanism=options.without,
    )


async def main() -> None:
    await asyncio.get_running_loop().create_server(session, "127.0.0.1", options.port, ssl=tls(options.implicit_tls))
    await asyncio.to_thread(sys.stdin.read)


asyncio.run(main())
