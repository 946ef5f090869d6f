"""A cluster's DNS, in which the Service "redis" is this network's own loopback."""

import socketserver
import struct
import threading

DOMAIN = "svc.cluster.test"
_REDIS = b"".join(bytes([len(part)]) + part.encode() for part in f"redis.{DOMAIN}.".split("."))


class NameServer(socketserver.UDPServer):
    """`mounts` points a container at it."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 53), _Question)
        (folder / "resolv.conf").write_text(f"nameserver 127.0.0.1\nsearch {DOMAIN}\n")
        (folder / "hosts").write_text("127.0.0.1 localhost pod\n")
        self.mounts = {f"/etc/{name}": f"{folder / name}:ro" for name in ("resolv.conf", "hosts")}
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Question(socketserver.BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        end = query.index(0, 12) + 1
        known, wants_ipv4 = query[12:end] == _REDIS, query[end : end + 2] == b"\0\1"
        # It points back at the question's name, and then has type, class, lifetime and address.
        answer = struct.pack("!HHHIH4B", 0xC00C, 1, 1, 5, 4, 127, 0, 0, 1)
        answers = int(known and wants_ipv4)
        header = struct.pack("!5H", 0x8180 if known else 0x8183, 1, answers, 0, 0)
        reply = query[:2] + header + query[12 : end + 4] + answer * answers
        connection.sendto(reply, self.client_address)
