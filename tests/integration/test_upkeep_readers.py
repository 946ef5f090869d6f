"""A limit that only readers state spares what other groups have yet to handle."""

import pytest

from support import streams, upkeep
from support.upkeep import QUICK, TOPIC
from support.wait import wait_for_value, wait_until

LENGTH, AGE = {"maxLenApprox": 10}, {"streamTTL": "1h"}
EITHER_LIMIT = pytest.mark.parametrize("limit", [LENGTH, AGE], ids=str)
WANT = "want:maxLenApprox:10"


@pytest.fixture(autouse=True)
def entries(redis):
    """590 old entries, 1-1 to 1-590, and then 10 young ones. Either limit keeps the young."""
    redis.client.eval(
        "for i = 1, 590 do redis.call('XADD', KEYS[1], '1-' .. i, 'data', 'old') end", 1, TOPIC
    )
    streams.add(redis, TOPIC, *streams.numbered(10))


def start_reader(replica, **settings):
    client = replica(**{**QUICK, "deliverPolicy": "new", **settings})
    client.subscribe(TOPIC)
    return client


def assert_settles_at(redis, length):
    upkeep.wait_for_length(redis, length)
    upkeep.wait_for_renewals(redis, count=2)
    assert redis.client.xlen(TOPIC) == length


def leave_behind(redis, replica, group, cursor, **settings):
    """Makes a group of ours with no member, through an instance that trims nothing."""
    client = replica(upkeepInterval="1h", disableManager=True, **settings)
    upkeep.leave_group(redis, client, group, deliverPolicy=settings.get("deliverPolicy", "new"))
    redis.client.xgroup_setid(TOPIC, group, cursor)


@EITHER_LIMIT
@pytest.mark.parametrize("other", ["durable", "foreign"])
def test_unread_entries_stay_until_their_group_moves_on(redis, replica, limit, other):
    if other == "durable":
        leave_behind(redis, replica, other, "1-100")
    else:
        redis.client.xgroup_create(TOPIC, other, "1-100")
    component = start_reader(replica, **limit).component
    assert_settles_at(redis, 500)
    component.wait_for_event("warning", "held back", group=other)
    component.wait_for_metric("alert", 1, alert="trim_blocked", group=other)

    redis.client.xreadgroup(other, "reader", {TOPIC: ">"}, count=495, noack=True)
    assert_settles_at(redis, 10)
    component.wait_for_event("alert_cleared", "trim_blocked", group=other)
    assert component.metric("dropped_total") == 0


@EITHER_LIMIT
def test_a_pending_entry_stays_and_one_that_is_gone_holds_nothing(redis, replica, limit):
    redis.client.xgroup_create(TOPIC, "other", "0")
    ((_, read),) = redis.client.xreadgroup("other", "reader", {TOPIC: ">"})
    redis.client.xack(TOPIC, "other", *({entry_id for entry_id, _ in read} - {"1-1", "1-301"}))
    redis.client.xtrim(TOPIC, maxlen=599, approximate=False)
    start_reader(replica, **limit)
    assert_settles_at(redis, 300)


def test_live_groups_and_those_that_state_the_limit_are_not_spared(redis, replica):
    leave_behind(redis, replica, "pod", "0", deliverPolicy="live")
    leave_behind(redis, replica, "same-limit", "0", **LENGTH)
    leave_behind(redis, replica, "another-setting", "1-500", streamTTL="876000h")
    component = start_reader(replica, **LENGTH).component
    assert_settles_at(redis, 100)
    assert component.metric("dropped_total", reason="trimmed", group="same-limit") == 500


def test_a_reader_that_begins_to_publish_spares_nobody(redis, replica):
    redis.client.xgroup_create(TOPIC, "other", "1-100")
    client = start_reader(replica, **LENGTH)
    upkeep.wait_for_length(redis, 500)
    client.publish(TOPIC, "later", deliverAfter="1h")  # This publish trims nothing itself.
    upkeep.wait_for_length(redis, 10)


def test_an_older_versions_limit_spares_nobody_until_it_expires(redis, replica):
    state = upkeep.key("state")
    redis.client.xgroup_create(TOPIC, "other", "1-100")
    start_reader(replica, **LENGTH, upkeepInterval="20ms")
    upkeep.wait_for_length(redis, 500)

    def restate_as_an_older_version(expiry):
        """Returns once the reader has stated the limit again after that."""
        redis.client.hset(state, WANT, expiry)
        wait_until(lambda: redis.client.hget(state, WANT) != str(expiry), "the reader's renewal")

    restate_as_an_older_version(upkeep.now() + 3_600_000)
    upkeep.wait_for_length(redis, 10)
    restate_as_an_older_version(1)
    streams.add(redis, TOPIC, *streams.numbered(20))
    assert_settles_at(redis, 30)


def test_a_readers_limit_spares_to_its_end_and_leaves_no_field(redis, replica):
    def fields():
        return [name for name in redis.client.hkeys(upkeep.key("state")) if "maxLenApprox" in name]

    redis.client.xgroup_create(TOPIC, "other", "1-100")
    reader = start_reader(replica, **LENGTH, upkeepInterval="10ms")
    upkeep.wait_for_length(redis, 500)
    assert WANT in fields()
    reader.component.kill()
    start_reader(replica, upkeepInterval="10ms")
    wait_for_value(fields, [])
    assert redis.client.xlen(TOPIC) == 500
