"""A throw-away server tuned for analytics, and its databases."""

import subprocess
import tempfile
import time
from contextlib import contextmanager

from harness import installation
from harness.server import GpuJoinServer, wait_until
from harness.session import SqlError
from host import CORES, in_parallel, memory_bytes, scratch_parent

MIB = 2**20
MAX_WAL_BYTES = 4096 * MIB
LOADER_START_S = 0.1
PAGES_PER_PREWARM = 16_384
PSQL = ["psql", "--no-psqlrc", "--quiet", "--command"]
WORKERS = max(1, CORES - 1)  # The leader takes the last core.


def tuned_settings(data_bytes):
    memory = memory_bytes()
    return {
        "shared_buffers": f"{int(min(data_bytes * 1.1 + 256 * MIB, memory * 0.4)) // MIB}MB",
        "effective_cache_size": f"{memory // 2 // MIB}MB",
        "work_mem": f"{min(1024, max(16, memory // (8 * CORES) // MIB))}MB",
        "maintenance_work_mem": f"{min(2048, memory // 16 // MIB)}MB",
        "huge_pages": "try",
        "jit": "off",
        "random_page_cost": 1.1,
        "max_connections": 2 * CORES + 250,
        "max_worker_processes": 2 * CORES + 8,
        "max_parallel_workers": CORES,
        "max_parallel_workers_per_gather": WORKERS,
        "max_parallel_maintenance_workers": WORKERS,
        # Nothing runs behind a measurement, and changed pages stay unvacuumed.
        "autovacuum": "off",
        "checkpoint_timeout": "1d",
        # For the load. synchronous_commit stays on: VACUUM needs flushed commits to mark pages.
        "full_page_writes": "off",
        "wal_init_zero": "off",
        "wal_buffers": "64MB",
        "max_wal_size": f"{MAX_WAL_BYTES // MIB}MB",
        "checkpoint_completion_target": 0.1,
    }


@contextmanager
def tuned_server(workloads, device, overrides):
    data_bytes = sum(workload.bytes_per_scale * workload.scale for workload in workloads)
    # The programs are staged first, because a memory file system may forbid running them.
    installation.bindir()
    # Half as much again covers DuckDB's files; the log can overshoot its limit.
    tempfile.tempdir = str(scratch_parent(data_bytes * 1.5 + min(data_bytes, MAX_WAL_BYTES) * 2))
    with GpuJoinServer(tuned_settings(data_bytes) | overrides, device) as server:
        yield server


class Database:
    def __init__(self, server, name):
        server.create_database(name)
        self.server = server
        self.name = name
        self.table_pages = {}

    def connect(self):
        try:
            return self.server.connect(self.name)
        except SqlError:
            # A crash restarts the server with empty buffers; it should cost one query only.
            self.server.wait_until_ready()
            self.prewarm()
            return self.server.connect(self.name)

    def environment(self):
        return self.server.client_environment() | {"PGDATABASE": self.name}

    def execute(self, sql):
        """Runs set-up work, which never goes through the extension being measured."""
        with self.server.connect(self.name) as session:
            session.execute("SET gpujoin.mode = off")
            return session.rows(sql)

    def execute_all(self, statements):
        in_parallel(self.execute, statements)

    def copy(self, sql, producer):
        """Runs a COPY FROM STDIN on what a command prints."""
        environment = self.environment()
        with subprocess.Popen(producer, stdout=subprocess.PIPE, env=environment) as process:
            subprocess.run([*PSQL, sql], stdin=process.stdout, env=environment, check=True)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, producer)

    def copy_selected(self, table, select):
        """Like INSERT, but logs a record a page: with one a row, backends queue for the log."""
        producer = [*PSQL, f"COPY ({select}) TO STDOUT (FORMAT binary)"]
        self.copy(f"COPY {table} FROM STDIN (FORMAT binary)", producer)

    def settle(self):
        """Leaves freshly loaded tables analyzed, all-visible and in shared buffers."""
        self.execute("CREATE EXTENSION pg_prewarm")
        sizes = self.execute(
            "SELECT relname, pg_relation_size(oid) / current_setting('block_size')::int "
            "FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' "
            "ORDER BY 2 DESC"
        )
        self.table_pages = {table: int(pages) for table, pages in sizes}
        self.prewarm()
        for table, pages in self.table_pages.items():
            if pages * 10 >= max(self.table_pages.values()):
                # Left alone, the planner gives even a table of 7 GB only 7 workers.
                self.execute(f"ALTER TABLE {table} SET (parallel_workers = {WORKERS})")
                # VACUUM reads a table on one core; this sets its hint bits on all of them.
                self.execute(f"SELECT count(*) FROM {table}")
        self.vacuum()

    def vacuum(self):
        self.execute_all(f"VACUUM (ANALYZE, TRUNCATE off) {table}" for table in self.table_pages)
        self.execute("CHECKPOINT")

    def await_loads(self):
        """A loader shows itself only once it has connected, hence the pause."""
        loaders = "SELECT FROM pg_stat_activity WHERE backend_type = 'gpujoin loader'"
        time.sleep(LOADER_START_S)
        with self.server.connect(self.name) as session:
            wait_until(lambda: not session.rows(loaders), "the background loads", timeout=600)

    def all_visible_share(self):
        [[share]] = self.execute(
            "SELECT sum(relallvisible)::float / sum(relpages) FROM pg_class "
            "WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'"
        )
        return float(share)

    def prewarm(self):
        """COPY and large scans use a small ring of buffers, so they never fill the rest."""
        self.execute_all(
            f"SELECT pg_prewarm('{table}', first_block => {first}, "
            f"last_block => {min(first + PAGES_PER_PREWARM, pages) - 1})"
            for table, pages in self.table_pages.items()
            for first in range(0, pages, PAGES_PER_PREWARM)
        )
