"""Resident pages and the transaction's own writes."""

from scenario import JOIN, ROWS, TOTALS, Execution, Scenario, stock_rows

PAGES = 1500


class Transactions(Scenario):
    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)
        self.before = stock_rows(self.session, ROWS)
        self.execute("SET gpujoin.result_buffer = '8kB'")

    def test_a_cursor_first_fetched_after_its_own_delete(self):
        self.execute("BEGIN", f"DECLARE c CURSOR FOR {ROWS}", "DELETE FROM item WHERE id > 1000")
        execution = self.finish_cursor(self.session, [])
        self.assert_offloaded(execution, self.before)
        self.assertEqual(execution.pages, (1000, PAGES - 1000))

    def test_a_cursor_first_fetched_before_its_own_delete(self):
        self.execute("BEGIN", f"DECLARE c CURSOR FOR {ROWS}")
        fetched = self.session.rows("FETCH 1 c")
        self.execute("DELETE FROM item WHERE id > 1000")
        self.assert_reads(1000, PAGES - 1000)
        execution = self.finish_cursor(self.session, fetched)
        self.assert_offloaded(execution, self.before)
        self.assertEqual(execution.pages, (PAGES, 0))

    def test_rollback_to_a_savepoint(self):
        self.execute("BEGIN", "UPDATE item SET price = 0 WHERE id = 1", "SAVEPOINT attempt")
        self.execute("DELETE FROM item WHERE id IN (1, 2)")
        self.assert_reads(PAGES - 2, 2)
        self.execute("ROLLBACK TO attempt")
        self.assert_reads(PAGES - 2, 2)
        self.execute("COMMIT", "VACUUM item")
        self.assert_reads(PAGES - 2, 2, "first read")

    def test_a_data_modifying_cte(self):
        # The gate runs the DELETE before the join reads the table.
        result = self.session.execute(
            "WITH gone AS (DELETE FROM item WHERE id <= 10 RETURNING id)"
            f" {ROWS} WHERE (SELECT count(*) FROM gone) = 10"
        )
        execution = Execution.of(result)
        self.assert_offloaded(execution, self.before)
        self.assertEqual(execution.pages, (PAGES - 10, 10))
        self.assert_reads(PAGES - 10, 10)

    def test_insert_select_from_itself(self):
        insert = f"INSERT INTO item SELECT id, price FROM {JOIN} RETURNING id, price"
        execution = Execution.of(self.session.execute(insert))
        self.assert_offloaded(execution, self.before)
        self.assertEqual(execution.pages, (PAGES, 0))
        self.assert_reads(PAGES, self.size() - PAGES)

    def test_an_imported_snapshot(self):
        exporter = self.connect()
        exporter.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        snapshot = exporter.value("SELECT pg_export_snapshot()")
        self.execute("UPDATE item SET price = 0 WHERE id <= 10", "VACUUM item")
        self.assert_reads(PAGES - 10, 10)
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        self.execute(f"SET TRANSACTION SNAPSHOT '{snapshot}'")
        exporter.execute("COMMIT")
        exporter.execute("VACUUM item")
        execution = self.assert_reads(PAGES - 10, 10, query=ROWS)
        self.assertCountEqual(execution.rows, self.before)

    def test_one_plan_under_two_isolation_levels(self):
        stock = stock_rows(self.session, TOTALS)
        self.execute(f"PREPARE totals AS {TOTALS}")
        for level, pages in (
            ("READ COMMITTED", (PAGES, 0)),
            ("SERIALIZABLE", (0, PAGES)),
            ("READ COMMITTED", (PAGES, 0)),
        ):
            self.execute(f"BEGIN ISOLATION LEVEL {level}")
            execution = Execution.of(self.session.execute("EXECUTE totals"))
            self.execute("COMMIT")
            self.assert_offloaded(execution, stock)
            self.assertEqual(execution.pages, pages)

    def test_system_columns_are_never_resident(self):
        query = f"SELECT id, item.xmax::text FROM {JOIN}"
        self.assert_reads(0, 0, query=query)
        self.execute("SELECT FROM item WHERE id = 7 FOR UPDATE")
        self.assert_reads(0, 0, query=query)
