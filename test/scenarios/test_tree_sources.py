"""Where a tree comes from, and how long it stays on the device."""

import threading

from scenario import Scenario

SLOTS = 4000
QUERY = (
    "SELECT count(*), sum(slot.id), sum(n) FROM generate_series(1, 40000, 3) n"
    " JOIN slot ON span @> n"
)
SMALL_QUERY = QUERY.replace("40000, 3", "40000, 97")


class TreeScenario(Scenario):
    def setUp(self):
        super().setUp()
        self.execute(
            "CREATE TABLE slot (id int, span int4range, label text) WITH (fillfactor = 70);"
            "INSERT INTO slot SELECT i, int4range(i * 10, i * 10 + i % 25), 'slot ' || i % 5"
            f" FROM generate_series(1, {SLOTS}) i;"
            "CREATE INDEX slot_span ON slot USING gist (span)",
            "VACUUM ANALYZE slot",
        )

    def tree(self, query=QUERY):
        [depth] = self.compare(query).node["Depths"]
        return depth["Tree Source"], depth["Tree Was Resident"]

    def assert_built_once(self, source, query=QUERY):
        self.assertEqual([self.tree(query) for _ in range(2)], [(source, False), (source, True)])


class Packed(TreeScenario):
    def test_it_stays_until_the_table_changes(self):
        self.assert_built_once("Packed")
        self.execute("UPDATE slot SET span = '[1,500)' WHERE id = 77")
        self.assertEqual([self.tree() for _ in range(2)], [("Packed", False)] * 2)
        self.execute("VACUUM slot")
        self.assert_built_once("Packed")

    def test_each_filter_has_its_own(self):
        for condition in ("id > 5", "id > 6", "label = 'slot 1'", "label = 'slot 2'"):
            self.assert_built_once("Packed", f"{QUERY} WHERE {condition}")

    def test_it_serves_other_outer_rows(self):
        self.tree()
        self.assertEqual(self.tree(QUERY.replace("(1, ", "(2, ")), ("Packed", True))

    def test_its_strings_outlive_the_query_that_built_it(self):
        query = QUERY.replace("count(*)", "label, count(*)") + " GROUP BY label"
        self.assert_built_once("Packed", query)

    def test_what_postgresql_computed_for_it_is_not_kept(self):
        self.execute(
            "CREATE FUNCTION is_shown(int) RETURNS boolean STABLE LANGUAGE plpgsql"
            " AS $$ BEGIN RETURN $1 > current_setting('my.least')::int; END $$"
        )
        for least in (5, 900):
            self.execute(f"SET my.least = {least}")
            self.assertEqual(self.tree(f"{QUERY} WHERE is_shown(id)"), ("Packed", False))

    def test_it_counts_as_cached_and_goes_with_its_columns(self):
        before = self.device("cache_used")
        self.assert_built_once("Packed")
        columns = self.number(
            "SELECT sum(bytes) FROM gpujoin.cache WHERE relation = 'slot'::regclass"
        )
        self.assertGreater(self.device("cache_used") - before, columns + SLOTS * 16)
        self.execute("SELECT gpujoin.evict('slot')")
        self.assertEqual(self.device("cache_used"), before)
        self.assert_built_once("Packed")

    def test_a_cursor_keeps_it_after_the_cache_lets_go(self):
        query = QUERY.replace("count(*), sum(slot.id), sum(n)", "n, label")
        expected = self.compare(query).rows
        self.execute(
            "BEGIN", "SET LOCAL gpujoin.result_buffer = '8kB'", f"DECLARE c CURSOR FOR {query}"
        )
        fetched = self.session.rows("FETCH 1 c")
        self.connect().execute("SELECT gpujoin.evict('slot')")
        self.assert_offloaded(self.finish_cursor(self.session, fetched), expected)
        self.execute("COMMIT")


class Index(TreeScenario):
    def setUp(self):
        super().setUp()
        self.execute("SET gpujoin.tree_source = index")

    def test_it_stays_while_the_table_is_resident_and_unchanged(self):
        self.assertEqual([self.tree() for _ in range(2)], [("Index", False)] * 2)
        self.execute("SELECT gpujoin.prewarm('slot')")
        self.assert_built_once("Index")
        self.execute("DELETE FROM slot WHERE id = 77")
        self.assertEqual(self.tree(), ("Index", False))

    def test_entries_lead_through_hot_chains_to_the_visible_version(self):
        other = self.connect()
        self.execute("UPDATE slot SET id = id + 1 WHERE id % 9 = 0")
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        before = self.compare(QUERY).rows
        other.execute("BEGIN; UPDATE slot SET id = id + 1000000 WHERE id % 9 = 1")
        self.assertNotEqual(
            other.value("SELECT pg_stat_get_xact_tuples_hot_updated('slot'::regclass)"), "0"
        )
        other.execute("COMMIT")
        self.assertEqual(self.compare(QUERY).rows, before)
        self.execute("COMMIT")
        self.assertNotEqual(self.compare(QUERY).rows, before)

    def test_an_invalid_index_is_not_used(self):
        self.execute("UPDATE pg_index SET indisvalid = false WHERE indrelid = 'slot'::regclass")
        self.execute("ANALYZE slot")
        self.assertEqual(self.tree()[0], "Packed")

    def test_a_cached_plan_survives_the_index(self):
        self.execute(f"PREPARE totals AS {QUERY}")
        expected = self.session.rows("EXECUTE totals")
        self.connect().execute("DROP INDEX slot_span")
        self.assertEqual(self.session.rows("EXECUTE totals"), expected)

    def test_a_small_partial_index_is_chosen_by_cost(self):
        self.execute(
            "RESET gpujoin.tree_source",
            "DROP INDEX slot_span",
            "INSERT INTO slot SELECT -i, '[1,2)' FROM generate_series(1, 100000) i",
            "CREATE INDEX ON slot USING gist (span) WHERE id % 500 = 3 AND id > 0",
            "ANALYZE slot",
        )
        self.assertEqual(self.tree(f"{QUERY} WHERE id % 500 = 3 AND id > 0")[0], "Index")

    def test_inserts_splits_and_vacuum_run_beside_it(self):
        writer, done = self.connect(), threading.Event()

        def write():
            while not done.is_set():
                writer.execute(
                    "INSERT INTO slot SELECT -i, int4range(i * 53, i * 53 + 9)"
                    " FROM generate_series(1, 700) i"
                )
                writer.execute("DELETE FROM slot WHERE id < 0 AND random() < 0.6")
                writer.execute("VACUUM slot")

        thread = threading.Thread(target=write)
        thread.start()
        try:
            for _ in range(40):
                self.assertEqual(self.tree(SMALL_QUERY)[0], "Index")
        finally:
            done.set()
            thread.join()
