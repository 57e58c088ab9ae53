"""Fails a statement's first message or allocation, then its second, and so on to its last."""

import ctypes
import enum
import mmap
import os
import shutil
import unittest
from dataclasses import dataclass
from unittest import mock

from scenario import JOIN, ROWS, TOTALS, Execution, Scenario, create_items

from harness import sandbox
from harness.service import await_idle_device
from harness.session import SqlError

# The service is gone, memory has run out, or a file has failed.
EXPECTED_ERRORS = {"58000", "53200", "58030"}
SMALL_BUFFER = "SET gpujoin.result_buffer = '8kB'"
LITTLE_MEMORY = "SET gpujoin.work_mem = '64kB'; SET gpujoin.spill_memory = 0"
SELF_JOIN = "SELECT count(*), sum(a.price * b.id) FROM wide a FULL JOIN wide b ON a.id = b.price"
# Up to here every call is failed; after it, ever fewer.
DENSE_STEPS = 150


class Kind(enum.IntEnum):
    NONE, MESSAGE, SERVICE_MEMORY, VITAL_MEMORY, BACKEND_MEMORY, DISK = range(6)


class Plan(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int32) for name in ("kind", "countdown", "backend")]


@dataclass
class Statement:
    sql: str
    settings: str = ""
    may_raise: bool = False  # It has no fallback, or has sent rows.


STATEMENTS = {
    "totals": Statement(TOTALS),
    "rows": Statement(ROWS, SMALL_BUFFER, may_raise=True),
    "verdicts": Statement(f"{TOTALS} WHERE to_hex(id + digit) < '8'"),
    "groups": Statement(f"SELECT price % 7, max(id::text) FROM {JOIN} GROUP BY 1"),
    "tree": Statement(
        "SELECT count(*) FROM item a JOIN item b ON a.id BETWEEN b.price AND b.price + 3"
    ),
    "partitions": Statement(SELF_JOIN, "SET gpujoin.radix_rows = 512"),
    "batches": Statement(SELF_JOIN, LITTLE_MEMORY),
    "similarity": Statement(
        "SELECT * FROM gpujoin.similarity_join("
        "'SELECT id, to_hex(price * 99991) FROM item WHERE id < 60', k => 2, method => 'lsh')",
        may_raise=True,
    ),
    "prewarm": Statement("SELECT gpujoin.prewarm('item')", may_raise=True),
}


def steps():
    step = 0
    while True:
        step += 1 if step < DENSE_STEPS else step // 10
        yield step


@unittest.skipUnless(shutil.which("cc"), "it needs cc")
class Faults(Scenario):
    # The unit tests refuse a GPU's allocations.
    settings = {"gpujoin.device": "cpu", "gpujoin.cpu_threads": 2}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        path = cls.server.directory / "faults"
        path.write_bytes(bytes(Plan()))
        sandbox.give_to_server(path)
        with path.open("r+b") as file:
            cls.plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        preload = {"LD_PRELOAD": str(cls.compile("inject_faults")), "GPUJOIN_FAULTS": str(path)}
        with mock.patch.dict(os.environ, preload):
            cls.server.restart()

    def setUp(self):
        super().setUp()
        create_items(self.session, 600)
        self.execute(
            "CREATE TABLE wide AS SELECT i * 7 id, i * 14 price FROM generate_series(1, 6000) i"
        )
        self.execute("VACUUM ANALYZE wide")

    def attempt(self, statement, kind=Kind.NONE, step=0):
        """Returns the statement's result or error, and whether the fault was reached."""
        self.execute("SELECT gpujoin.evict('item'), gpujoin.evict('wide')")
        with self.server.connect() as client:
            client.execute(statement.settings)
            self.plan.countdown, self.plan.backend, self.plan.kind = step, client.pid, kind
            try:
                outcome = client.execute(statement.sql)
            except SqlError as error:
                outcome = error
            finally:
                self.plan.kind = Kind.NONE
            self.assertEqual(client.value("SELECT count(*) FROM pg_ls_tmpdir()"), "0")
        await_idle_device(self.session)
        return outcome, self.plan.countdown <= 0

    def expected_rows(self, statement):
        result, _ = self.attempt(statement)
        if "gpujoin." not in statement.sql:
            stock = Statement(statement.sql, "SET gpujoin.mode = off")
            self.assert_offloaded(Execution.of(result), self.attempt(stock)[0].rows)
        return result.rows

    def assert_survives(self, statement, expected, kind, step):
        """Returns whether the statement got as far as the fault."""
        outcome, reached = self.attempt(statement, kind, step)
        where = f"{kind.name} {step}: {outcome if isinstance(outcome, SqlError) else 'rows'}"
        if isinstance(outcome, SqlError):
            self.assertTrue(reached, where)
            # A backend that lacks memory raises whatever PostgreSQL does at that point.
            if kind != Kind.BACKEND_MEMORY:
                self.assertTrue(statement.may_raise and outcome.sqlstate in EXPECTED_ERRORS, where)
        elif "prewarm" not in statement.sql:
            self.assertCountEqual(outcome.rows, expected, where)
        return reached

    def fail_each(self, kind, names=STATEMENTS):
        service = self.device("service_pid")
        for name in names:
            statement = STATEMENTS[name]
            expected = self.expected_rows(statement)
            with self.subTest(name):
                for step in steps():
                    if not self.assert_survives(statement, expected, kind, step):
                        break
                self.assertGreater(step, 2, "no fault was injected")
        self.assertEqual(self.device("service_pid"), service)

    def test_each_message(self):
        self.fail_each(Kind.MESSAGE)

    def test_each_allocation_of_the_service(self):
        self.fail_each(Kind.SERVICE_MEMORY)

    def test_each_allocation_of_the_backend(self):
        self.fail_each(Kind.BACKEND_MEMORY)

    def test_each_read_and_write_of_a_temporary_file(self):
        self.fail_each(Kind.DISK, ["batches"])

    def test_memory_that_the_service_cannot_do_without(self):
        """Its death is a failed message to any backend, and each one doubles the next delay."""
        statement = STATEMENTS["totals"]
        expected = self.expected_rows(statement)
        for step in (3, 20, 40):
            service = self.device("service_pid")
            self.assertTrue(self.assert_survives(statement, expected, Kind.VITAL_MEMORY, step))
            self.assertNotEqual(self.device("service_pid"), service)
