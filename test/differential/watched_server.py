"""The server that differential runs use."""

import contextlib

from harness.server import GpuJoinServer

# Autovacuum would change plans and page states between one run and its reproduction.
SETTINGS = {"autovacuum": "off", "jit": "off", "statement_timeout": "120s"}


@contextlib.contextmanager
def watched_server(tally):
    """Fails the run if the service restarts, which right answers from the fallback would hide."""
    with GpuJoinServer(SETTINGS) as server:
        before = _service_pids(server)
        yield server
        server.wait_until_ready()
        restarted = _service_pids(server) != before
        problem = server.failure("the service restarted") if restarted else None
        tally.record("the service outlives the queries", problem)


def _service_pids(server):
    with server.connect() as session:
        return session.rows("SELECT DISTINCT service_pid FROM gpujoin.devices")
