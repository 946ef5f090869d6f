"""Settings that make upkeep quick, and views of what it keeps in Redis."""

import contextlib
import datetime

from support.wait import wait_for_value, wait_until

TOPIC = "orders"
QUICK = {"leaseDuration": "500ms", "upkeepInterval": "100ms", "readTimeout": "200ms"}
REGISTRY = "dapr-rs:{registry:default}:"


def key(kind, topic=TOPIC):
    return f"dapr-rs:{{{topic}}}:{kind}:{topic}"


def own_keys(redis):
    """Without a watcher's bell, which comes and goes by itself."""
    return {key for key in redis.client.scan_iter("dapr-rs:*") if ":bell-" not in key}


def registered(redis):
    return set(redis.client.hkeys(REGISTRY + "topics"))


def groups(redis, topic=TOPIC):
    return {group["name"] for group in redis.client.xinfo_groups(topic)}


def wait_for_length(redis, expected, topic=TOPIC):
    wait_for_value(lambda: redis.client.xlen(topic), expected)


def counts_every_trim(redis):
    """From 7.0 on, Redis's counters show what any client trimmed."""
    return "entries-added" in redis.client.xinfo_stream(TOPIC)


def holder(clients, role, **labels):
    """Waits until exactly one of the instances has the role, and returns it."""

    def only_holder():
        found = [c for c in clients if c.component.metric("role", role=role, **labels)]
        return found[0] if len(found) == 1 else None

    return wait_until(only_holder, f"one {role}")


def leave_group(redis, client, group, topic=TOPIC, **metadata):
    """Opens a group and closes it, so that it exists and has no member."""
    client.subscribe(topic, consumerID=group, **metadata).close()
    wait_until(lambda: not redis.client.exists(f"{key('members', topic)}:{group}"), "it to leave")


def wait_for_rounds(redis, manager, count=3):
    """Returns once the manager has begun that many more visits to every topic."""
    for _ in range(count):
        redis.client.xadd("marker", {"data": "marker"})
        redis.client.hset(REGISTRY + "topics", "marker", "stamp")
        length = redis.client.xlen("marker")
        manager.component.wait_for_metric("stream_length", length, topic="marker")


def wait_for_renewals(redis, count=3, topic=TOPIC):
    """Returns once a janitor has had at least that many more turns."""
    leases = set()

    def renewed():
        leases.add(redis.client.hget(key("state", topic), "janitor"))
        return len(leases - {None}) > count

    wait_until(renewed, "the janitor to renew its lease")


@contextlib.contextmanager
def commands_seen(redis):
    """Gives a list that, after the block, has each command that Redis ran, also within scripts."""
    commands, last = [], "ECHO the-last-command"
    with redis.connect() as watcher, watcher.monitor() as monitor:
        yield commands
        redis.client.execute_command(last)
        while (command := monitor.next_command()["command"]) != last:
            commands.append(command)


def millis(entry_id):
    return int(entry_id.partition("-")[0])


def rfc3339(unix_millis, hours_east=0):
    zone = datetime.timezone(datetime.timedelta(hours=hours_east))
    moment = datetime.datetime.fromtimestamp(unix_millis // 1000, zone)
    return moment.replace(microsecond=unix_millis % 1000 * 1000).isoformat()


def now():
    """Unix milliseconds. The tests' Redis shares this clock."""
    return int(datetime.datetime.now().timestamp() * 1000)
