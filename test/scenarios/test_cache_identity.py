"""Equal file numbers and LSNs over other rows, and WAL that is no longer there."""

import os
import signal

from scenario import Scenario, create_items, frozen

from harness.processes import is_running
from harness.server import Standby, wait_until

PAGES = 3000
UPDATE = "UPDATE item SET price = price + 1 WHERE id = 7"


class Identity(Scenario):
    # Small enough that reading a whole file of WAL is cheaper than checking every page.
    initdb_options = ["--wal-segsize=1"]

    def assert_each_copy_loads_afresh(self, reading, catch_up):
        self.server.create_database("original")
        self.addCleanup(self.server.drop_database, "original")
        with self.server.connect("original") as original:
            create_items(original, 50)
        for is_first in (True, False):
            self.execute("CREATE DATABASE copy TEMPLATE original STRATEGY file_copy OID 900000")
            if is_first:
                # The first copy's map gets a later LSN than the second will inherit.
                for database, row in (("original", 7), ("copy", 9)):
                    with self.server.connect(database) as session:
                        session.execute(f"UPDATE item SET price = 0 WHERE id = {row}")
                        session.execute("VACUUM item")
            catch_up()
            with reading.connect("copy") as copy:
                self.assert_loads_afresh(session=copy)
            self.server.drop_database("copy")

    def test_a_database_made_again_with_the_same_oid(self):
        self.assert_each_copy_loads_afresh(self.server, catch_up=lambda: None)

    def test_a_database_made_again_on_a_standby_where_no_hook_sees_the_drop(self):
        self.execute("SELECT pg_create_physical_replication_slot('keep_wal', true, true)")
        with Standby(self.server, {"gpujoin.cache_on_standby": "on"}) as standby:
            self.assert_each_copy_loads_afresh(standby, standby.catch_up)
        self.execute("SELECT pg_drop_replication_slot('keep_wal')")

    def test_a_crash_while_the_service_is_alive(self):
        self.warm_items(PAGES)
        service = self.device("service_pid")
        self.execute(UPDATE)
        with frozen(service):
            os.kill(self.session.pid, signal.SIGKILL)
            wait_until(lambda: not is_running(service), "the old service to end")
        self.server.wait_until_ready()
        self.session = self.connect()
        self.execute("VACUUM item")
        self.assert_loads_afresh()

    def buffers_to_revalidate(self):
        node = self.assert_reads(PAGES - 1, 1).node
        return node["Shared Hit Blocks"] + node["Shared Read Blocks"]

    def test_wal_names_the_pages_to_check(self):
        self.warm_items(PAGES)
        self.execute(UPDATE, "VACUUM item")
        self.assertLess(self.buffers_to_revalidate(), 20)

    def test_every_page_is_checked_once_the_wal_is_removed(self):
        self.warm_items(PAGES)
        self.execute(UPDATE, "VACUUM item")
        needed = self.session.value("SELECT pg_walfile_name(pg_switch_wal())")
        self.execute("CHECKPOINT")
        self.assertFalse((self.server.data_directory / "pg_wal" / needed).exists())
        self.assertGreaterEqual(self.buffers_to_revalidate(), PAGES)
