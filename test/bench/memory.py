"""Samples the host memory that one query takes, leaving out shared_buffers."""

import re
import time

from harness.processes import read_process_file, resident_bytes
from harness.service import await_service

SAMPLE_INTERVAL_S = 0.005
DYNAMIC_SEGMENT = re.compile(r"^(\w+)-(\w+) .*/PostgreSQL\.\d+", re.MULTILINE)


def bytes_in_use(monitor, backend, service):
    workers = monitor.rows(f"SELECT pid FROM pg_stat_activity WHERE leader_pid = {backend}")
    pids = [service, backend, *(pid for (pid,) in workers)]
    private = sum(resident_bytes(pid, "RssAnon") for pid in pids)
    # A backend's RssShmem counts shared_buffers, so the rings are counted at the service's end
    # and the workers' segments by their mapped size.
    rings = resident_bytes(service, "RssShmem")
    segments = DYNAMIC_SEGMENT.findall(read_process_file(backend, "maps"))
    return private + rings + sum(int(end, 16) - int(start, 16) for start, end in segments)


def sample(session, monitor, sql):
    """Runs sql in session, watched from monitor. Returns the bytes in use before and at peak."""
    service = await_service(monitor)
    if not resident_bytes(service, "RssAnon"):
        raise RuntimeError(f"/proc/{service}/status does not give RssAnon")
    idle = peak = bytes_in_use(monitor, session.pid, service)
    session.send(sql)
    while session.is_busy():
        peak = max(peak, bytes_in_use(monitor, session.pid, service))
        time.sleep(SAMPLE_INTERVAL_S)
    session.receive()
    return idle, peak
