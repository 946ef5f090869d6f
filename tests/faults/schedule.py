"""Which faults strike whom, and for how long. A seed fixes that, though not the exact timing."""

import os
import random
from collections.abc import Callable
from dataclasses import dataclass

from faults.workload import LEASE_SECONDS

MEMBERS = 3
SEED = int(os.environ.get("FAULTS_SEED", "1"))
SCHEDULES = {"short": (8, 2_000, 600), "long": (200, 100_000, 3_600)}
FAULT_COUNT, MESSAGES, TIMEOUT = SCHEDULES[os.environ.get("FAULTS_SCHEDULE", "short")]


@dataclass(frozen=True)
class Fault:
    inject: Callable
    member: int
    seconds: float
    calm: float  # The time before the next fault.

    def __str__(self):
        return f"{self.inject.__name__}: member {self.member}, {self.seconds} s, calm {self.calm} s"


def plan(kinds, count, seed):
    """At least `count` faults, in whole rounds that each hold every kind."""
    chance = random.Random(seed)
    faults = []
    while len(faults) < count:
        for inject in chance.sample(kinds, len(kinds)):
            # About half of the faults outlast a lease.
            seconds = round(chance.uniform(0.1, 2) * LEASE_SECONDS, 2)
            calm = round(chance.uniform(0.05, 0.8), 2)
            faults.append(Fault(inject, chance.randrange(MEMBERS), seconds, calm))
    return faults
