"""Equal file numbers and LSNs over other rows, and WAL that is no longer there."""

import os
import signal

from scenario import Scenario, create_items, frozen, is_running

from harness.server import wait_until

PAGES = 3000
UPDATE = "UPDATE item SET price = price + 1 WHERE id = 7"


class Identity(Scenario):
    # Small enough that reading a whole file of WAL is cheaper than checking every page.
    initdb_options = ["--wal-segsize=1"]

    def test_a_database_made_again_with_the_same_oid(self):
        self.server.create_database("original")
        create = "CREATE DATABASE copy TEMPLATE original STRATEGY file_copy OID 900000"
        with self.server.connect("original") as original:
            create_items(original, 50)
        for _ in range(2):
            self.execute(create)
            with self.server.connect("copy") as copy:
                # The copy's map gets a later LSN than the template's will have.
                with self.server.connect("original") as original:
                    original.execute(UPDATE)
                    original.execute("VACUUM item")
                copy.execute("UPDATE item SET price = 0 WHERE id = 9")
                copy.execute("VACUUM item")
                self.assert_loads_afresh(session=copy)
            self.server.drop_database("copy")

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
