"""A Redis Cluster of three masters, each with a replica."""

import dataclasses
import re

import redis

from support.redis_server import RedisServer
from support.replication import PROMPT_SYNC, is_master, wait_until_copied
from support.wait import PATIENCE, wait_until

SLOTS = 16384


@dataclasses.dataclass
class Shard:
    master: RedisServer
    replica: RedisServer


class Cluster:
    """A master silent for `node_timeout_ms` is replaced."""

    def __init__(self, rig, *config, password=None, node_timeout_ms=15_000):
        config = [
            "cluster-enabled yes",
            f"cluster-node-timeout {node_timeout_ms}",
            "cluster-replica-validity-factor 0",
            "cluster-allow-replica-migration no",
            *PROMPT_SYNC,
            *config,
            *([f"masterauth {password}"] if password else []),
        ]
        self._password = password
        self.nodes = [rig.redis(*config, password=password, start=False) for _ in range(6)]
        self.shards = [Shard(*pair) for pair in zip(self.nodes[:3], self.nodes[3:], strict=True)]
        self._owners = [self.shards[slot * 3 // SLOTS] for slot in range(SLOTS)]
        self._write_layout()
        for node in self.nodes:
            node.start()
        for shard in self.shards:
            wait_until_copied(shard.master, shard.replica)
        self._wait_for_agreement(0)
        self.settings = {
            **self.nodes[0].settings,
            "redisHost": ",".join(node.address for node in self.nodes[:3]),
            "redisType": "cluster",
        }
        self.client = redis.RedisCluster(
            startup_nodes=[redis.cluster.ClusterNode("127.0.0.1", n.port) for n in self.nodes],
            password=password,
            decode_responses=True,
            encoding_errors="surrogateescape",
            protocol=2,
            socket_timeout=PATIENCE,
        )
        rig.servers.callback(self.client.close)

    def shard_of(self, key):
        return self._owners[_slot(key)]

    def failover(self, key=None):
        """A planned failover of the shard that holds `key`, or of every shard."""
        for shard in self.shards if key is None else [self.shard_of(key)]:
            wait_until_copied(shard.master, shard.replica)
            wait_until(lambda shard=shard: self._may_be_elected(shard), "gossip to settle")
            _cluster(shard.replica, "FAILOVER")
            self._wait_for_promotion(shard)

    def crash_master(self, key):
        """Kills that key's master once it has been copied, and waits for its replacement."""
        shard = self.shard_of(key)
        wait_until_copied(shard.master, shard.replica)
        shard.master.kill()
        self._wait_for_promotion(shard)

    def move_slot(self, key):
        """Moves the key's slot to the next shard."""
        self.begin_move(key)
        self.finish_move(key)

    def begin_move(self, key):
        source, target = self._ends_of_move(key)
        _cluster(target.master, "SETSLOT", _slot(key), "IMPORTING", _id(source.master))
        _cluster(source.master, "SETSLOT", _slot(key), "MIGRATING", _id(target.master))

    def migrate(self, *keys):
        """Between begin_move and finish_move, moves just these keys of the slot."""
        source, target = self._ends_of_move(keys[0])
        login = ["AUTH", self._password] if self._password else []
        destination = ["127.0.0.1", target.master.port, "", 0, PATIENCE * 1000]
        source.master.client.execute_command("MIGRATE", *destination, *login, "KEYS", *keys)

    def finish_move(self, key):
        source, target = self._ends_of_move(key)
        while keys := _cluster(source.master, "GETKEYSINSLOT", _slot(key), 100):
            self.migrate(*keys)
        others = [shard for shard in self.shards if shard not in (source, target)]
        for shard in [target, source, *others]:
            _cluster(shard.master, "SETSLOT", _slot(key), "NODE", _id(target.master))
        self._owners[_slot(key)] = target
        self._wait_for_agreement(_slot(key))

    def _ends_of_move(self, key):
        source = self.shard_of(key)
        return source, self.shards[(self.shards.index(source) + 1) % 3]

    def _write_layout(self):
        """Nodes that start from a finished nodes.conf need no seconds of gossip."""
        for reader in self.nodes:
            lines = []
            for epoch, shard in enumerate(self.shards, 1):
                slots = [slot for slot, owner in enumerate(self._owners) if owner is shard]
                for node, role, tail in [
                    (shard.master, "master -", f" {slots[0]}-{slots[-1]}"),
                    (shard.replica, f"slave {_id(shard.master)}", ""),
                ]:
                    name = f"{_id(node)} {node.address}@{node.port + 10_000}"
                    myself = "myself," if node is reader else ""
                    lines.append(f"{name} {myself}{role} 0 0 {epoch} connected{tail}\n")
            lines.append("vars currentEpoch 3 lastVoteEpoch 0\n")
            reader.config_path.with_name("nodes.conf").write_text("".join(lines))

    def _may_be_elected(self, shard):
        """Nodes ignore a candidate whose role or epoch they see differently.

        A vote is also lost if the voter has yet to reconnect to a candidate that has restarted.
        """
        views, running = set(), [node for node in self.nodes if node.running]
        for node in running:
            rows = {row[0]: row for row in map(str.split, _cluster(node, "NODES").splitlines())}
            if rows[_id(shard.replica)][3] != _id(shard.master):
                return False
            if any(rows[_id(other)][7] != "connected" for other in running):
                return False
            epoch = re.search(r"current_epoch:(\d+)", _cluster(node, "INFO"))[1]
            views.add((epoch, rows[_id(shard.master)][6]))
        return len(views) == 1

    def _wait_for_promotion(self, shard):
        wait_until(lambda: is_master(shard.replica), "the replica's promotion")
        shard.master, shard.replica = shard.replica, shard.master
        self._wait_for_agreement(self._owners.index(shard))

    def _wait_for_agreement(self, slot):
        def agrees(node):
            ranges = _cluster(node, "SLOTS")
            ports = [master[1] for first, last, master, *_ in ranges if first <= slot <= last]
            is_up = "cluster_state:ok" in _cluster(node, "INFO")
            return is_up and ports == [self._owners[slot].master.port]

        wait_until(
            lambda: all(agrees(node) for node in self.nodes if node.running),
            f"the cluster to agree on slot {slot}",
        )


def _cluster(node, *arguments):
    return node.client.execute_command("CLUSTER", *arguments)


def _id(node):
    return f"{node.port:040}"


def _slot(key):
    return redis.crc.key_slot(key.encode(errors="surrogateescape"))
