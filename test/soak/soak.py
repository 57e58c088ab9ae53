"""Runs the actors in rounds, and looks for growth in the pauses between them.

A service is killed in each round of the first half. One lives through the second, so that its leaks
would add up.
"""

import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import processes
from harness.server import GpuJoinServer
from harness.service import await_idle_device, await_service

from . import actors

ROUND_SECONDS = 5
# Pools and caches take this many rounds to fill.
SETTLING_ROUNDS = 6
NOISE = 0.1
SETTINGS = {"jit": "off", "deadlock_timeout": "200ms", "statement_timeout": "60s"}


def _play_round(cast, monitor, kills):
    over = threading.Event()
    with ThreadPoolExecutor(len(cast)) as pool:
        playing = [pool.submit(actor.work_until, over, kills) for actor in cast]
        try:
            time.sleep(ROUND_SECONDS / 2)
            if kills:
                actors.kill_service(monitor)
            time.sleep(ROUND_SECONDS / 2)
        finally:
            over.set()
        for actor in playing:
            actor.result()


def _sample(cast, monitor):
    service = await_service(monitor)
    backends = [actor.session.pid for actor in cast]
    return {
        "the service's private MB": processes.resident_bytes(service, "RssAnon") / 2**20,
        "the service's shared MB": processes.resident_bytes(service, "RssShmem") / 2**20,
        "the service's descriptors": processes.descriptors(service),
        "the backends' private MB": sum(
            processes.resident_bytes(pid, "RssAnon") / 2**20 for pid in backends
        ),
        "the backends' descriptors": sum(map(processes.descriptors, backends)),
    }


def _judge_growth(tally, samples):
    middle = len(samples) // 2
    for name in samples[0]:
        earlier, later = (
            statistics.median(sample[name] for sample in half)
            for half in (samples[:middle], samples[middle:])
        )
        print(f"{name}: {earlier:.0f}, then {later:.0f}")
        tally.record(f"soak, {name}", "it grew" if later > earlier * (1 + NOISE) else None)


def _judge_work(tally, cast, monitor):
    counts = sum((actor.counts for actor in cast), Counter())
    stats = monitor.execute("SELECT offloads, fallbacks, service_starts FROM gpujoin.stats")
    counts.update(dict(zip(stats.columns, map(int, stats.rows[0]), strict=True)))
    print(", ".join(f"{name} {count}" for name, count in sorted(counts.items())))
    faults = [fault for actor in cast for fault in actor.faults]
    tally.record("soak, answers and errors", "\n".join(faults[:10]) or None)
    offloaded = counts["offloads"] > counts["answers compared"] / 2 > 0
    tally.record("soak, offloads", None if offloaded else "too few queries used the device")
    return counts


def run(tally, patterns, minutes):
    if patterns:
        return
    half = max(1, round(minutes * 60 / ROUND_SECONDS / 2))
    with GpuJoinServer(SETTINGS) as server, server.connect() as monitor:
        monitor.execute(Path(__file__).with_name("schema.sql").read_text())
        cast = actors.cast(server)
        samples = []
        for number in range(2 * half):
            _play_round(cast, monitor, kills=number < half)
            samples.append(_sample(cast, monitor))
        deaths = _judge_work(tally, cast, monitor)["service_starts"] - 1
        tally.record("soak, restarts", None if deaths == half else f"{deaths} for {half} kills")
        if half > 2 * SETTLING_ROUNDS:
            _judge_growth(tally, samples[half + SETTLING_ROUNDS :])
        for actor in cast:
            actor.session.close()
        await_idle_device(monitor)
