"""Fills Redis with what a large fleet leaves behind."""

from support import upkeep
from support.upkeep import REGISTRY, TOPIC

STATE = upkeep.key("state")


def add_entries(redis, count):
    """Their IDs are 1-1, 1-2..."""
    script = "for i = 1, ARGV[1] do redis.call('XADD', KEYS[1], '1-' .. i, 'data', 'x') end"
    redis.client.eval(script, 1, TOPIC, count)
    redis.client.hset(REGISTRY + "topics", TOPIC, "stamp")


def add_groups(redis, cursors, record=None):
    """A cursor is the number of an entry of add_entries. With a `record`, the groups are ours."""
    setup = redis.client.pipeline(transaction=False)
    for group, cursor in cursors.items():
        setup.xgroup_create(TOPIC, group, f"1-{cursor}", mkstream=True)
        if record:
            setup.hset(STATE, mapping={"format": 1, f"group:{group}": record})
    setup.execute()


def leave_topics(redis, count):
    """What a publisher with a limit leaves after one message to each of topic1, topic2..."""
    script = """for i = ARGV[1], ARGV[2] do
      local topic = 'topic' .. i
      redis.call('XADD', topic, '*', 'data', 'x')
      redis.call('HSET', 'dapr-rs:{' .. topic .. '}:state:' .. topic, 'format', 1, ARGV[3], ARGV[4])
      redis.call('HSET', KEYS[1], topic, 'stamp')
    end"""
    limit = ["want:streamTTL:3600000", upkeep.now() + 900_000]
    for start in range(0, count, 5_000):
        end = min(start + 5_000, count)
        redis.client.eval(script, 1, REGISTRY + "topics", start + 1, end, *limit)
