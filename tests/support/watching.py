"""Telling how a subscription waits for messages."""

import itertools

from support import streams, upkeep
from support.wait import wait_until

# A member then parks within a second, for 15 seconds.
PARKS_SOON = {"leaseDuration": "500ms"}


def blocked_in(server, command):
    """How many connections are blocked in XREAD, which watches, or in XREADGROUP, which takes."""
    clients = server.client.client_list()
    return sum("b" in client["flags"] and client["cmd"] == command.lower() for client in clients)


def make_busy(redis, topic, subscription, *, first=False):
    """Writes entries until a read blocks for the topic. Returns them.

    With `first`, no other topic is read there, so a read that blocks already counts.
    """
    before, texts = 0 if first else blocked_in(redis, "XREADGROUP"), []
    numbers = itertools.count(1)

    def blocks():
        texts.append(f"busy{next(numbers)}")
        streams.add(redis, topic, texts[-1])
        subscription.wait_for(texts[-1])
        return blocked_in(redis, "XREADGROUP") > before

    wait_until(blocks, "a read to block")
    return texts


def parked_members(redis, topic, group="group"):
    leases = redis.client.hgetall(f"{upkeep.key('members', topic)}:{group}")
    return sum(" parked " in value for name, value in leases.items() if name.startswith("renewal:"))


def wait_until_parked(redis, *topics, group="group", members=1):
    for topic in topics:
        wait_until(lambda t=topic: parked_members(redis, t, group) == members, f"{topic} to park")
