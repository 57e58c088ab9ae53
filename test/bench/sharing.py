"""How long a query waits behind runaway ones, and how soon those and a dead service are over."""

import contextlib
import os
import signal
import statistics
import time

from harness.server import wait_until
from harness.service import await_idle_device, await_service
from harness.session import SqlError
from measure import timed_rows

RUNAWAY = (
    "SELECT count(*) FROM lineorder a JOIN lineorder b"
    " ON a.lo_revenue + b.lo_revenue < a.lo_quantity - b.lo_tax"
)
RUNAWAY_COUNTS = (0, 1, 16)
SHORT_RUNS = 100
STOPS = 10
# After this long a service counts as healthy, and its death is not met with back-off.
HEALTHY_S = 2.5


def summary(name, times):
    return {"measure": name, "median ms": statistics.median(times), "worst ms": max(times)}


def await_rows(monitor, sql):
    wait_until(lambda: monitor.rows(sql), sql, pause=0.001)


@contextlib.contextmanager
def runaways(bench, monitor, count):
    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(bench.session("force")) for _ in range(count)]
        for session in sessions:
            session.send(RUNAWAY)
            stack.callback(monitor.execute, f"SELECT pg_cancel_backend({session.pid})")
        await_rows(
            monitor,
            f"SELECT FROM gpujoin.activity WHERE phase = 'aggregating' HAVING count(*) = {count}",
        )
        time.sleep(0.1)
        yield sessions


def behind_runaways(bench, monitor, count):
    query = bench.workload.queries[3]
    times = []
    with bench.session() as session, runaways(bench, monitor, count):
        for _ in range(SHORT_RUNS):
            time.sleep(0.02)
            rows, ms = timed_rows(session, query.sql)
            bench.check(query, query.sql, rows)
            times.append(ms)
    return summary(f"{query.name} behind {count} runaways", times)


def stopping(bench, monitor, function):
    answered, freed = [], []
    for _ in range(STOPS):
        with runaways(bench, monitor, 1) as [session]:
            start = time.perf_counter()
            monitor.execute(f"SELECT {function}({session.pid})")
            with contextlib.suppress(SqlError):
                session.receive()
            answered.append((time.perf_counter() - start) * 1000)
            await_idle_device(monitor)
            freed.append((time.perf_counter() - start) * 1000)
    return [summary(f"{function}: error", answered), summary(f"{function}: device freed", freed)]


def restart(monitor):
    times = []
    for _ in range(3):
        time.sleep(HEALTHY_S)
        service = await_service(monitor)
        start = time.perf_counter()
        os.kill(service, signal.SIGKILL)
        await_rows(monitor, f"SELECT FROM gpujoin.devices WHERE service_pid <> {service}")
        times.append((time.perf_counter() - start) * 1000)
    return summary("a killed service is back", times)


def measure(bench):
    with bench.session("off") as monitor:
        monitor.execute("SELECT gpujoin.prewarm('lineorder', '{lo_revenue, lo_quantity, lo_tax}')")
        rows = [behind_runaways(bench, monitor, count) for count in RUNAWAY_COUNTS]
        for function in ("pg_cancel_backend", "pg_terminate_backend"):
            rows += stopping(bench, monitor, function)
        return [*rows, restart(monitor)]
