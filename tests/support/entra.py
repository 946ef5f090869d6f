"""Stand-ins for Microsoft's token services and for an OIDC provider, on loopback."""

import base64
import dataclasses
import http.server
import json
import os
import secrets
import ssl
import threading
import time
import urllib.parse

from support.certificates import Certificate

IDENTITY_HEADER = "identity-header-secret"


def confining_environment(authority, metadata_service):
    """Variables that leave a process no way to a real token service. None removes one."""
    inherited = [name for name in os.environ if name.startswith(("AZURE_", "IDENTITY_"))]
    return dict.fromkeys(inherited) | {
        "AZURE_AUTHORITY_HOST": authority,
        "AZURE_POD_IDENTITY_AUTHORITY_HOST": metadata_service,
        "no_proxy": "127.0.0.1",
    }


@dataclasses.dataclass
class TokenRequest:
    method: str
    url: str  # Without the query.
    headers: dict  # Names are in lower case.
    fields: dict  # From the form of a POST, or the query of a GET.
    arrived: float = dataclasses.field(default_factory=time.monotonic)


class TokenService:
    """Each token becomes a password of the Redis user `object_id`, and lasts `life` seconds.

    While `failure` is a (status, body) pair, that is the answer instead.
    """

    def __init__(self, rig, redis):
        self.object_id = "identity-1"
        self.life = 3600
        self.failure = None
        self.requests = []
        self.tokens = []
        self._rig, self._redis = rig, redis
        self.root = Certificate(rig.folder("entra"))
        self.authority = self._serve(self.root.issue("127.0.0.1"))
        self.metadata_service = self._serve(None)

    def component(self, app_service=False, trusted=True, **variables):
        """A component that has these variables, and that can reach no other token service."""
        root = self.root if trusted else Certificate(self._rig.folder("stranger"))
        ours = confining_environment(self.authority, self.metadata_service) | {
            "SSL_CERT_FILE": root.path,
            "IDENTITY_ENDPOINT": f"{self.metadata_service}/msi/token" if app_service else None,
            "IDENTITY_HEADER": IDENTITY_HEADER if app_service else None,
        }
        removed = {name: None for name, value in ours.items() if value is None}
        kept = {name: value for name, value in ours.items() if value is not None}
        assert "IDENTITY_ENDPOINT" not in variables
        return self._rig.component("--log-level", "debug", env=removed | variables | kept)

    def _answer(self, request):
        failure = self.failure
        self.requests.append(request)
        if failure:
            return failure
        claims = {"oid": self.object_id, "exp": int(time.time()) + self.life}
        token = ".".join([_encode({"alg": "RS256"}), _encode(claims), secrets.token_urlsafe(32)])
        rule = ["on", f">{token}", "~*", "+@all", "-@dangerous"]
        self._redis.client.execute_command("ACL", "SETUSER", claims["oid"], *rule)
        self.tokens.append(token)
        return 200, {"token_type": "Bearer", "expires_in": self.life, "access_token": token}

    def _serve(self, certificate):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path, certificate.key_path)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.answer = self._answer
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._rig.servers.callback(server.server_close)
        self._rig.servers.callback(server.shutdown)
        return server.url


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(self.path.partition("?")[2])

    def do_POST(self):
        self._reply(self.rfile.read(int(self.headers["Content-Length"])).decode())

    def _reply(self, form):
        url = self.server.url + self.path.partition("?")[0]
        headers = {name.lower(): value for name, value in self.headers.items()}
        fields = dict(urllib.parse.parse_qsl(form))
        status, body = self.server.answer(TokenRequest(self.command, url, headers, fields))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def _encode(part):
    return base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")


def decode(part):
    """One part of a JSON Web Token, as bytes."""
    assert not set(part) & set("+/=")
    return base64.urlsafe_b64decode(part + "==")
