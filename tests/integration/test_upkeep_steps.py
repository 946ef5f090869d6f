"""Large jobs reach Redis in short steps."""

import pytest

from support import upkeep
from support.cli import Operator, columns
from support.upkeep import QUICK, TOPIC


def calls(redis, *commands):
    stats = redis.client.info("commandstats")
    return sum(stats.get(f"cmdstat_{name}", {}).get("calls", 0) for name in commands)


@pytest.mark.parametrize("oldest", [1, 5_003], ids=["beyond_the_bound", "within_it"])
def test_a_survey_counts_once_for_all_groups_that_have_no_lag(rig, redis, replica, oldest):
    redis.client.eval(
        "for i = 1, 6000 do redis.call('XADD', KEYS[1], '1-' .. i, 'data', 'x') end", 1, TOPIC
    )
    deleted = 5_990
    cursors = {f"pod{n}": oldest + n * (6_000 - oldest) // 100 for n in range(100)}
    cursors |= {"twin": cursors["pod90"], "on-a-gap": deleted, "done": 6_000}
    for group, cursor in cursors.items():
        redis.client.xgroup_create(TOPIC, group, f"1-{cursor}")
    redis.client.xgroup_create(TOPIC, "unstarted", "0")
    redis.client.xdel(TOPIC, f"1-{deleted}")
    lags = {group: min(6_000 - at - (at < deleted), 5_000) for group, at in cursors.items()}
    lags["unstarted"] = 5_999

    report = Operator(rig, redis)("inspect", TOPIC)
    assert dict(columns(report["groups"], "group", "lag")) == lags
    # One walk in pages of 10, and a look at each group's next entry.
    assert calls(redis, "xrange", "xrevrange") <= 500 + len(lags)

    redis.client.hset(upkeep.REGISTRY + "topics", TOPIC, "stamp")
    manager = replica(**QUICK | {"upkeepInterval": "1s", "leaseDuration": "10s"}).component
    for group in ("pod0", "pod50", "pod99"):
        manager.wait_for_metric("group_lag", lags[group], group=group)
