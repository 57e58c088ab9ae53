"""A page that changes and is all-visible again before the next query must not be trusted."""

from scenario import Scenario

from harness import installation

PAGES = 400
UPDATE = "UPDATE item SET price = price + 1 WHERE id = 7"


class Changes:
    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)

    def assert_rereads(self, pages):
        self.assert_reads(PAGES - pages, pages, "first read")
        self.assert_reads(PAGES, 0)

    def assert_rereads_between(self, least, most):
        """For changes whose effect on LSNs depends on checksums or on the server's version."""
        resident, streamed = self.compare().pages
        self.assertEqual(resident + streamed, PAGES)
        self.assertTrue(least <= streamed <= most, streamed)
        self.assert_reads(PAGES, 0)

    def test_checksums_are_as_named(self):
        self.assertEqual(self.session.value("SHOW data_checksums"), self.checksums)

    def test_update_without_vacuum(self):
        self.execute(UPDATE)
        self.assert_reads(PAGES - 1, 1, "not vacuumed")
        self.assert_reads(PAGES - 1, 1, "not vacuumed")

    def test_update(self):
        self.execute(UPDATE, "VACUUM item")
        self.assert_rereads(1)

    def test_delete(self):
        self.execute("DELETE FROM item WHERE id % 2 = 1", "VACUUM item")
        self.assert_rereads(PAGES // 2)

    def test_aborted_update(self):
        self.execute("BEGIN", UPDATE, "ROLLBACK", "VACUUM item")
        self.assert_rereads(1)

    def test_row_lock(self):
        self.execute("SELECT FROM item WHERE id = 7 FOR UPDATE", "VACUUM item")
        self.assert_rereads_between(0, 1)

    def test_vacuum_freeze(self):
        self.execute(UPDATE, "CHECKPOINT", "VACUUM FREEZE item")
        self.assert_rereads_between(1, PAGES)

    def test_a_row_killed_by_surgery(self):
        self.execute("CREATE EXTENSION pg_surgery")
        self.execute("SELECT heap_force_kill('item', '{\"(6,1)\"}')", "VACUUM item")
        self.assert_rereads(1)

    def test_a_row_revived_by_surgery(self):
        self.execute("CREATE EXTENSION pg_surgery", "DELETE FROM item WHERE id = 7")
        self.execute("SELECT heap_force_freeze('item', '{\"(6,1)\"}')", "VACUUM item")
        self.assert_rereads(1)

    def test_truncated_visibility_map(self):
        self.execute("CREATE EXTENSION pg_visibility", "SELECT pg_truncate_visibility_map('item')")
        self.assert_reads(0, PAGES, "not vacuumed")
        self.execute(UPDATE, "VACUUM item")
        self.assert_rereads_between(1, PAGES)

    def test_many_rounds_of_small_changes(self):
        for row in range(1, 21):
            self.execute(f"UPDATE item SET price = -price WHERE id IN (30, {row})", "VACUUM item")
            # Small pieces are now and then read again as one.
            self.assertGreaterEqual(self.compare().pages[0], PAGES - 1 - row)
        self.compare()
        self.assert_reads(PAGES, 0)

    def test_a_column_loaded_after_a_change(self):
        query = "SELECT id, price, filler FROM item JOIN generate_series(1, 20) id USING (id)"
        self.execute(UPDATE, "VACUUM item")
        self.assert_loads_afresh(query)
        self.assert_reads(PAGES, 0)


class WithChecksums(Changes, Scenario):
    checksums = "on"
    initdb_options = ["--data-checksums"]


class WithoutChecksums(Changes, Scenario):
    checksums = "off"
    initdb_options = ["--no-data-checksums"] if installation.major_version() >= 18 else []
