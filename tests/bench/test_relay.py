"""The relay counts what clients send, and never brings Redis nearer than it was told."""

import socket
import time

from bench.relay import Relay
from support.redis_server import RedisServer
from support.rig import Rig
from support.wait import PATIENCE, wait_for_value


def command(*words: bytes) -> bytes:
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


def test_a_script_is_one_request_and_a_value_is_none(rig: Rig, redis: RedisServer) -> None:
    relay = Relay(rig, redis, delay_ms=0)
    value = command(b"PING") * 10_000
    script = b"redis.call('PING') return redis.call('STRLEN', 'key')"
    with socket.create_connection(("127.0.0.1", relay.port), PATIENCE) as client:
        client.sendall(command(b"SET", b"key", value) + command(b"EVAL", script, b"0"))
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"+OK\r\n:%d\r\n" % len(value)
    wait_for_value(relay.requests, 2)


def test_connecting_and_each_request_cost_a_round_trip(rig: Rig, redis: RedisServer) -> None:
    relay = Relay(rig, redis, delay_ms=50)
    start = time.monotonic()
    with socket.create_connection(("127.0.0.1", relay.port), PATIENCE) as client:
        for round_trips in (2, 3):
            client.sendall(command(b"PING"))
            assert client.recv(100) == b"+PONG\r\n"
            assert time.monotonic() - start >= round_trips * 0.05
