"""Messages with keys, and a check of their order. A message's text is "<key>:<number>"."""

import collections
import json
import threading

from support.queues import TOPIC

LINES = f"dapr-rs:{{{TOPIC}}}:lines:{TOPIC}:group"
RETRIES = f"dapr-rs:{{{TOPIC}}}:retries:{TOPIC}:group"


def key_of(text):
    return text.split(":")[0]


def interleaved(keys, each):
    """k0:0, k1:0, ..., k0:1, k1:1, ..."""
    return [f"k{key}:{number}" for number in range(each) for key in range(keys)]


def series(key, count):
    return [f"{key}:{number}" for number in range(count)]


def add(redis, *texts, **metadata):
    """Writes entries as the built-in would, and returns their IDs."""
    pipeline = redis.client.pipeline(transaction=False)
    for text in texts:
        stored = json.dumps({"partitionKey": key_of(text), **metadata})
        pipeline.xadd(TOPIC, {"data": text, "metadata": stored})
    return pipeline.execute()


def by_key(texts):
    """Each key's texts in their order, with an immediate repeat left out."""
    found = collections.defaultdict(list)
    for text in texts:
        if found[key_of(text)][-1:] != [text]:
            found[key_of(text)].append(text)
    return dict(found)


class Journal:
    """What the handlers of every replica did. A handler leaves before it answers."""

    def __init__(self):
        self._lock = threading.Lock()
        self._running = collections.Counter()
        self.started = []
        self.overlaps = []  # Messages that started while another of their key was running.
        self.most_at_once = 0

    def enter(self, text):
        with self._lock:
            if any(key_of(other) == key_of(text) for other in +self._running if other != text):
                self.overlaps.append(text)
            self.started.append(text)
            self._running[text] += 1
            self.most_at_once = max(self.most_at_once, self._running.total())

    def leave(self, text):
        with self._lock:
            self._running[text] -= 1

    def assert_in_order(self, texts):
        assert by_key(self.started) == by_key(texts)
        assert self.overlaps == []
