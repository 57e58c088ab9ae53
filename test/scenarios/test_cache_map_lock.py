"""Races that last for nanoseconds, held open by a lock on the visibility map's buffer."""

import contextlib
import shutil
import unittest

from scenario import TOTALS, Execution, Scenario, stock_rows

from harness import installation
from harness.server import wait_until
from harness.session import SqlError

PAGES = 10


@unittest.skipUnless(
    shutil.which("cc") and installation.server_headers(), "it needs cc and the server's headers"
)
class MapLock(Scenario):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.library = cls.compile("hold_map_lock", f"-I{installation.server_headers()}")

    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)
        self.execute(
            "CREATE FUNCTION hold_map_lock(regclass, exclusive boolean) RETURNS void"
            f" AS '{self.library}' LANGUAGE c"
        )

    @contextlib.contextmanager
    def map_locked(self, exclusive):
        holder = self.connect()
        holder.send(f"SELECT hold_map_lock('item', {exclusive})")
        self.await_wait(holder, "Extension")
        try:
            yield
        finally:
            holder.cancel()

    def is_held_up(self, session):
        """Waits until a statement has either finished or met a buffer's lock."""
        wait_until(
            lambda: not session.is_busy() or self.waits_for(session, "BufferContent"),
            "a statement to finish or block",
        )
        return session.is_busy()

    def test_a_query_waits_for_whoever_is_changing_the_map(self):
        reader = self.connect()
        with self.map_locked(exclusive=True):
            reader.send(TOTALS)
            self.assertTrue(self.is_held_up(reader))
        execution = Execution.of(reader.receive())
        self.assert_offloaded(execution, stock_rows(reader, TOTALS))
        self.assertEqual(execution.pages, (PAGES, 0))

    def test_write_skew_with_a_writer_that_has_not_yet_cleared_its_bit(self):
        stock = stock_rows(self.session, TOTALS)
        first, second = self.connect(), self.connect()
        for session in (first, second):
            session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SET LOCAL enable_seqscan = off")
        read = Execution.of(first.execute(TOTALS))
        self.assert_offloaded(read, stock)
        # By address, so that only the joins read the other's row.
        second.execute("UPDATE item SET filler = 'second' WHERE ctid = '(1,1)'")

        with self.map_locked(exclusive=False):
            first.send("UPDATE item SET price = 0 WHERE ctid = '(0,1)'")
            self.assertTrue(self.is_held_up(first))
            second.send(TOTALS)
            self.is_held_up(second)

        failures = []
        for session in (first, second):
            try:
                result = session.receive()
                if session is second:
                    self.assert_offloaded(Execution.of(result), stock)
                session.execute("COMMIT")
            except SqlError as error:
                failures.append(error.sqlstate)
        self.assertEqual(failures, ["40001"])
        self.assertEqual(read.pages, (0, PAGES))
