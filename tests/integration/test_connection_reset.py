"""A plain connection that is reset is reported as that."""

import contextlib
import socket
import struct
import threading

import pytest

from support.calls import init_refusal, refusal

MOMENTS = ["at once", "after the greeting"]


@contextlib.contextmanager
def resetting(moment, port=0):
    """A server on loopback that resets every connection. Gives its address."""

    def serve():
        with contextlib.suppress(OSError):
            while True:
                peer, _ = listener.accept()
                with peer, contextlib.suppress(OSError):
                    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    if moment == "after the greeting":
                        peer.recv(1)

    with socket.create_server(("127.0.0.1", port)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("moment", MOMENTS)
def test_init_says_that_it_was_reset(rig, component, moment):
    with resetting(moment) as address:
        cause = init_refusal(rig, component, {"redisHost": address, "dialTimeout": "1s"})
    assert f"Redis at {address}: the connection was reset" in cause
    assert "token" not in cause
    assert "set enableTLS" not in cause


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_server_that_has_answered_before_is_not_suspected_of_tls(
    redis, connect, component, moment
):
    client = connect(component, deliverPolicy="live", writeTimeout="1s")
    redis.kill()
    with resetting(moment, redis.port):
        cause = refusal(client.publish, "topic", "text").details()
    assert "the connection was reset" in cause
    assert not any(word in cause for word in ("token", "TLS"))
