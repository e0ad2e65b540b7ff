"""A mail server and a chat's webhook on loopback, which write what they get to `mail.jsonl` and `chat.jsonl`.

The arguments are the two ports. If `chain.pem` and `key.pem` exist, mail needs STARTTLS and a password.
"""

import email
import email.policy
import http.server
import json
import pathlib
import ssl
import sys

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

MAIL_PORT, CHAT_PORT = map(int, sys.argv[1:])


def append(name, entry):
    with open(name, "a") as file:
        file.write(json.dumps(entry) + "\n")


class Mail:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("unknown@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        headers = {name.lower(): str(value) for name, value in message.items()}
        entry = {"to": envelope.rcpt_tos, "headers": headers, "body": message.get_content().replace("\r\n", "\n")}
        append("mail.jsonl", entry)
        return "250 OK"


class Chat(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        append("chat.jsonl", json.loads(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(200)
        self.end_headers()


def check_password(server, session, envelope, mechanism, given):
    return AuthResult(success=(given.login, given.password) == (b"lab", b"s3cret"), handled=False)


security = {}
if pathlib.Path("chain.pem").exists():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("chain.pem", "key.pem")
    security = {
        "tls_context": context,
        "require_starttls": True,
        "auth_required": True,
        "authenticator": check_password,
    }
Controller(Mail(), hostname="127.0.0.1", port=MAIL_PORT, ready_timeout=60, **security).start()
chat = http.server.ThreadingHTTPServer(("127.0.0.1", CHAT_PORT), Chat)
print("ready", flush=True)
chat.serve_forever()
