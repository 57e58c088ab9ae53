"""What the scenarios share: a server for each class, a table, and a comparison with stock."""

import contextlib
import json
import os
import signal
import subprocess
import unittest
from dataclasses import dataclass
from pathlib import Path

from differential.offload import STOCK_JOINS
from harness.server import NO_BACKGROUND_WORK, GpuJoinServer, wait_until
from harness.session import SqlError

# A second execution would find another cache, so each one reports its own plan, in a notice.
SETTINGS = NO_BACKGROUND_WORK | {
    "session_preload_libraries": "auto_explain",
    "auto_explain.log_min_duration": 0,
    "auto_explain.log_analyze": "on",
    "auto_explain.log_buffers": "on",
    "auto_explain.log_timing": "off",
    "auto_explain.log_format": "json",
    "auto_explain.log_level": "notice",
    "gpujoin.mode": "force",
    "jit": "off",
    "max_parallel_workers_per_gather": 0,
    "statement_timeout": "120s",
}

# The other side is no table, so every page that a plan counts is one of item's.
JOIN = "item JOIN generate_series(0, 9) digit ON digit = id % 10"
ROWS = f"SELECT id, price FROM {JOIN}"
TOTALS = f"SELECT count(*), sum(id), sum(price), sum(id::int8 * price) FROM {JOIN}"
# Its arms read different columns.
UNION = (
    "SELECT label, count(*), sum(value) FROM (SELECT id % 7, 'a'::text, price FROM item"
    " UNION ALL SELECT 1, left(filler, 1), -id FROM item WHERE price > 9) u(key, label, value)"
    " JOIN generate_series(0, 9) digit ON digit = key GROUP BY 1"
)
# Tens of trillions of combinations: no device finishes it.
ENDLESS = (
    "SELECT count(*) FROM item a JOIN item b ON a.id + b.id > 0"
    " JOIN item c ON a.price + b.price + c.price >= 0 JOIN item d ON a.id + b.id + c.id > d.price"
)


@dataclass
class Execution:
    """The rows of a statement with one GpuJoin, and that node as EXPLAIN ANALYZE shows it."""

    rows: list
    node: dict

    @classmethod
    def of(cls, result):
        [notice] = [notice for notice in result.notices if "plan:" in notice]
        nodes = list(_nodes(json.loads(notice.partition("plan:")[2])["Plan"]))
        joins = [node for node in nodes if node.get("Custom Plan Provider") == "GpuJoin"]
        if len(joins) != 1 or any(node["Node Type"] in STOCK_JOINS for node in nodes):
            raise AssertionError(f"not one GpuJoin: {notice}")
        return cls(result.rows, joins[0])

    @property
    def pages(self):
        """Those resident, and those streamed."""
        return self.node["Pages Resident"], self.node["Pages Streamed"]

    @property
    def reasons(self):
        return self.node.get("Streamed Because", [])


def _nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from _nodes(child)


def stock_rows(session, query):
    session.execute("SET gpujoin.mode = off")
    rows = session.rows(query)
    session.execute("RESET gpujoin.mode")
    return rows


def create_items(session, pages):
    """Makes the table item, all-visible. Row n is alone on page n - 1, with room for updates."""
    session.execute(
        "CREATE TABLE item (id int, price int, filler char(450) DEFAULT '') WITH (fillfactor = 10);"
        f"INSERT INTO item SELECT i, i % 1000 FROM generate_series(1, {pages}) i"
    )
    session.execute("VACUUM item")


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


class Scenario(unittest.TestCase):
    """Each test gets a session, and leaves the schema public empty."""

    settings = {}
    initdb_options = ()

    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        server = GpuJoinServer(SETTINGS | cls.settings, initdb_options=cls.initdb_options)
        cls.server = stack.enter_context(server)

    @classmethod
    def compile(cls, name, *options):
        """Makes a library that the server can load, from a C file of this folder."""
        library = cls.server.directory / f"{name}.so"
        source = Path(__file__).with_name(f"{name}.c")
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", *options, source, "-o", library], check=True
        )
        library.chmod(0o755)
        return library

    def setUp(self):
        self.addCleanup(self.tidy)
        self.session = self.connect()

    def tidy(self):
        self.server.wait_until_ready()
        with self.server.connect() as session:
            session.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
            )
            self.drop_objects(session)

    def drop_objects(self, session):
        session.execute(
            "DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO PUBLIC"
        )

    def connect(self, server=None, **options):
        session = (server or self.server).connect(**options)
        self.addCleanup(session.close)
        return session

    def execute(self, *statements):
        for statement in statements:
            self.session.execute(statement)

    def number(self, query):
        return int(self.session.value(query))

    def size(self):
        return self.number("SELECT pg_relation_size('item') / current_setting('block_size')::int")

    def device(self, column):
        return self.number(f"SELECT {column} FROM gpujoin.devices")

    def assert_offloaded(self, execution, stock):
        self.assertNotIn("Fallback", execution.node)
        self.assertCountEqual(execution.rows, stock)

    def compare(self, query=TOTALS, session=None):
        """Runs a query on the device, and then by sequential scan under the same snapshot."""
        session = session or self.session
        begins = not session.in_transaction
        if begins:
            session.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        execution = Execution.of(session.execute(query))
        self.assert_offloaded(execution, stock_rows(session, query))
        if begins:
            session.execute("COMMIT")
        return execution

    def assert_reads(self, resident, streamed, because=None, query=TOTALS, session=None):
        execution = self.compare(query, session)
        self.assertEqual(execution.pages, (resident, streamed))
        if because:
            self.assertIn(because, execution.reasons)
        return execution

    def assert_loads_afresh(self, query=TOTALS, session=None):
        """Nothing is resident for one execution, and everything for the next."""
        resident, streamed = self.compare(query, session).pages
        self.assertEqual(resident, 0)
        self.assertGreater(streamed, 0)
        self.assert_reads(streamed, 0, query=query, session=session)

    def warm_items(self, pages):
        create_items(self.session, pages)
        self.assert_reads(0, pages, "first read")
        self.assert_reads(pages, 0)

    def finish_cursor(self, session, fetched):
        """Fetches the rest of the cursor c, and returns its whole execution."""
        rows = fetched + session.rows("FETCH ALL c")
        return Execution(rows, Execution.of(session.execute("CLOSE c")).node)

    def create_gate(self):
        """Makes gate(int), which is true, but waits while self.session keeps the gate shut."""
        self.execute(
            "CREATE FUNCTION gate(int) RETURNS boolean LANGUAGE plpgsql STABLE AS"
            " $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END $$",
            "SELECT pg_advisory_lock(1)",
        )

    def open_gate(self):
        self.execute("SELECT pg_advisory_unlock(1)")

    def waits_for(self, session, event):
        """Tells whether a backend is waiting for this event, or for one of this type."""
        return self.session.rows(
            f"SELECT FROM pg_stat_activity WHERE pid = {session.pid}"
            f" AND '{event}' IN (wait_event, wait_event_type)"
        )

    def await_wait(self, session, event):
        wait_until(lambda: self.waits_for(session, event), f"a wait for {event}")

    @contextlib.contextmanager
    def assert_raises(self, sqlstate):
        with self.assertRaises(SqlError) as caught:
            yield caught
        self.assertEqual(caught.exception.sqlstate, sqlstate, caught.exception)
