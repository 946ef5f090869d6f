"""The HTTP port, with clients that are slow, large or wrong."""

import contextlib
import select
import signal
import socket

import pytest

from support import web
from support.wait import PATIENCE, wait_until

UNFINISHED = b"GET /healthz HTTP/1.1\r\nX-Slow: "


@pytest.fixture
def dial(component):
    with contextlib.ExitStack() as stack:

        def dial(first_bytes):
            address = ("127.0.0.1", component.http_port)
            connection = stack.enter_context(socket.create_connection(address, PATIENCE))
            connection.sendall(first_bytes)
            return connection

        yield dial


def response(connection):
    with connection.makefile("rb") as stream:
        return stream.read()


def trickle(connections):
    for connection in connections:
        with contextlib.suppress(OSError):
            connection.send(b"x")


@pytest.mark.parametrize("count", [16, 300])
def test_slow_clients_hold_up_neither_probes_nor_the_exit(component, dial, count):
    slow = [dial(UNFINISHED) for _ in range(count)]
    probe = dial(b"GET /healthz HTTP/1.1\r\n\r\n")
    waiting = select.poll()
    waiting.register(probe, select.POLLIN)
    wait_until(lambda: trickle(slow) or waiting.poll(0), "the probe's answer")
    assert response(probe).startswith(b"HTTP/1.1 200 ")

    slow = [dial(UNFINISHED) for _ in range(count)]
    component.signal(signal.SIGTERM)
    wait_until(lambda: trickle(slow) or not component.running, "the exit")
    assert component.wait() == 0


def test_a_request_that_never_ends_is_timed_out(dial):
    slow = dial(UNFINISHED)
    waiting = select.poll()
    waiting.register(slow, select.POLLIN)
    wait_until(lambda: trickle([slow]) or waiting.poll(0), "the time limit")
    assert slow.recv(100).startswith(b"HTTP/1.1 408 ")


def test_a_huge_header_is_refused_before_its_end(component, dial):
    large = dial(UNFINISHED + b"x" * 40_000)
    assert large.recv(100).startswith(b"HTTP/1.1 431 ")
    with contextlib.suppress(ConnectionError):
        for _ in range(150):
            large.sendall(b"x" * (1 << 20))
    assert component.get("/healthz") == (200, "ok\n")


@pytest.mark.parametrize(
    ("request_bytes", "status", "body"),
    [
        (b"GET /healthz?verbose=1 HTTP/1.1\r\nHost: pod\r\n\r\n", 200, b"ok\n"),
        (b"GET /healthz HTTP/1.0\n\n", 200, b"ok\n"),
        (b"GET /healthz HTTP/1.1\r\nAuthorization: " + b"x" * 8000 + b"\r\n\r\n", 200, b"ok\n"),
        (b"HEAD /healthz HTTP/1.1\r\n\r\n", 200, b""),
        (b"GET /healthz\r\n\r\n", 400, b"this is not an HTTP/1 request\n"),
        (b"\r\n\r\n", 400, b"this is not an HTTP/1 request\n"),
    ],
    ids=["query", "bare newlines", "long header", "HEAD", "no version", "empty"],
)
def test_forms_of_request(dial, request_bytes, status, body):
    connection = dial(request_bytes)
    connection.shutdown(socket.SHUT_WR)
    head, _, rest = response(connection).partition(b"\r\n\r\n")
    assert (int(head.split()[1]), rest) == (status, body)


def test_other_methods_are_refused(component):
    assert web.request(component.http_port, "/healthz", "POST", "body")[0] == 405


def test_a_scrape_that_is_read_late_holds_up_no_other_and_arrives_whole(component, connect):
    client = connect(component, "n" * 4000)  # The name is in every series.
    for number in range(40):
        client.publish(f"topic{number}", "hello")
    with socket.socket() as late:
        # Small segments and a small window keep the kernel from buffering the whole response.
        late.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)
        late.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        late.settimeout(PATIENCE)
        late.connect(("127.0.0.1", component.http_port))
        late.sendall(b"GET /metrics HTTP/1.1\r\n\r\n")
        assert late.recv(13) == b"HTTP/1.1 200 "
        assert component.metric("published_total") == 40
        head, _, body = response(late).partition(b"\r\n\r\n")
    assert f"Content-Length: {len(body)}".encode() in head.split(b"\r\n")
    assert body.count(b"\nredisstream_published_total{") == 40
