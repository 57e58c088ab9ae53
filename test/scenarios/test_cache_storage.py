"""The table's pages are cut off, moved or replaced."""

from scenario import Scenario

PAGES = 200
NEW_STORAGE = "created or rewritten in this transaction"


class Storage(Scenario):
    settings = {"allow_in_place_tablespaces": "on"}

    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)

    def test_vacuum_truncation(self):
        self.execute("DELETE FROM item WHERE id > 120", "VACUUM item")
        self.assert_reads(120, 0)

    def test_vacuum_truncation_and_refill(self):
        self.execute("DELETE FROM item WHERE id > 120", "VACUUM item")
        self.assertEqual(self.size(), 120)
        self.execute(f"INSERT INTO item SELECT i, -i FROM generate_series(121, {PAGES}) i")
        self.execute("VACUUM item")
        self.assert_reads(120, PAGES - 120)
        self.assert_reads(PAGES, 0)

    def test_cluster(self):
        self.execute("CREATE INDEX backwards ON item (id DESC)", "UPDATE item SET price = -id")
        self.execute("CLUSTER item USING backwards", "DROP INDEX backwards")
        self.assert_reads(0, self.size(), "not vacuumed")
        self.execute("VACUUM item")
        self.assert_loads_afresh()

    def test_set_tablespace_and_back(self):
        self.execute("CREATE TABLESPACE elsewhere LOCATION ''")
        self.execute("ALTER TABLE item SET TABLESPACE elsewhere")
        self.assert_loads_afresh()
        self.execute("UPDATE item SET price = 0 WHERE id = 7", "VACUUM item")
        self.execute("ALTER TABLE item SET TABLESPACE pg_default")
        self.assert_loads_afresh()

    def test_set_unlogged_and_back(self):
        self.execute("ALTER TABLE item SET UNLOGGED", "VACUUM item")
        self.assert_reads(0, self.size(), "unlogged table")
        self.execute("UPDATE item SET price = 0 WHERE id = 7", "VACUUM item")
        self.assert_reads(0, self.size(), "unlogged table")
        self.execute("ALTER TABLE item SET LOGGED", "VACUUM item")
        self.assert_loads_afresh()

    def test_a_temporary_table(self):
        self.execute("CREATE TEMP TABLE item AS TABLE item", "VACUUM item")
        self.assert_reads(0, self.size(), "temporary table")
        self.execute("UPDATE item SET price = 0 WHERE id = 7", "VACUUM item")
        self.assert_reads(0, self.size(), "temporary table")

    def test_truncate_and_rollback(self):
        self.execute("BEGIN", "TRUNCATE item")
        self.assert_reads(0, 0)
        self.execute("INSERT INTO item VALUES (1, 2)")
        self.assert_reads(0, 1, NEW_STORAGE)
        self.execute("ROLLBACK")
        self.assert_reads(PAGES, 0)


class CopyFreeze(Scenario):
    """COPY FREEZE adds rows to all-visible pages without moving the map's LSN."""

    def load(self, rows, price):
        path = self.server.directory / "rows.tsv"
        path.write_text("".join(f"{row}\t{price}\n" for row in range(rows)))
        path.chmod(0o644)
        self.execute(f"COPY item (id, price) FROM '{path}' (FREEZE)")

    def load_and_query(self, rows, workers):
        self.execute("CREATE TABLE item (id int, price int, filler char(1800) DEFAULT '')")
        for first_price in (1, 4):
            self.execute("BEGIN")
            for step, truncates in enumerate((True, False, True)):
                if truncates:
                    self.execute("TRUNCATE item")
                self.load(rows, first_price + step)
                execution = self.assert_reads(0, self.size(), NEW_STORAGE)
                self.assertEqual(execution.node["Feed Workers"], workers)
            self.execute("COMMIT")
            self.assert_reads(0, self.size())
            self.assertGreaterEqual(self.compare().pages[0], rows // 4)

        self.execute("UPDATE item SET price = 0 WHERE id = 1", "VACUUM item")
        self.assertGreater(self.compare().pages[1], 0)
        # Since 16, COPY may leave unused pages at the end, which never become all-visible.
        used = self.number("SELECT count(DISTINCT (ctid::text::point)[0]) FROM item")
        self.assert_reads(used, self.size() - used)

    def test_within_one_page(self):
        self.load_and_query(rows=2, workers=0)

    def test_with_a_worker(self):
        self.execute("SET gpujoin.feed_workers = 1")
        self.load_and_query(rows=8401, workers=1)


class CopyFreezeWithoutWal(CopyFreeze):
    """Here every LSN stays zero."""

    settings = {"wal_level": "minimal", "max_wal_senders": 0, "wal_skip_threshold": 0}
