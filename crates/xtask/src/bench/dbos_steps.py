"""Prints DBOS's best rate of durable no-op steps, on the PostgreSQL that DATABASE_URL names."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

WORKFLOWS = 64
STEPS = 50


def add_one(value: int) -> int:
    return value + 1


step = DBOS.step()(add_one)


def chain(value: int) -> int:
    for _ in range(STEPS):
        value = step(value)
    return value


workflow = DBOS.workflow()(chain)


def rate(threads: int) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        outputs = list(pool.map(workflow, [0] * WORKFLOWS))
    if outputs != [STEPS] * WORKFLOWS:
        raise SystemExit("a workflow has a wrong output")
    return WORKFLOWS * STEPS / (time.perf_counter() - started)


DBOS(
    config={
        "name": "steps",
        "system_database_url": os.environ["DATABASE_URL"],
        "enable_otlp": False,
        "log_level": "ERROR",
    }
)
DBOS.launch()
print(max(rate(threads) for threads in (1, 4, 16)))
DBOS.destroy()
