"""Others change the table and the cache while a loader or a query stands still."""

from scenario import ROWS, TOTALS, Execution, Scenario, create_items, stock_rows

PAGES = 600


class Pauses(Scenario):
    def setUp(self):
        super().setUp()
        create_items(self.session, PAGES)
        self.client = self.connect()

    def change_and_vacuum(self):
        """Under the client's snapshot, only the aborted change's page becomes all-visible."""
        self.execute("UPDATE item SET price = -1 WHERE id = 400", "DELETE FROM item WHERE id = 405")
        self.execute("BEGIN", "UPDATE item SET price = -2 WHERE id = 411", "ROLLBACK")
        self.execute("VACUUM item")

    def assert_settles(self):
        self.client.execute("COMMIT")
        self.execute("VACUUM item")
        resident, streamed = self.compare().pages
        self.assertGreater(resident, 0)
        self.assertGreaterEqual(streamed, 2)
        self.assert_reads(PAGES, 0)

    def pause_a_loader(self, meanwhile):
        """A cursor stamps the map at its first fetch, but reads only the first few pages."""
        self.execute("UPDATE item SET price = -3 WHERE id = 500", "SELECT gpujoin.reset_stats()")
        self.client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        self.client.execute(f"DECLARE c NO SCROLL CURSOR FOR {ROWS}")
        fetched = self.client.rows("FETCH 1 c")
        self.assertTrue(0 < self.number("SELECT pages_streamed FROM gpujoin.stats") < 400)

        self.change_and_vacuum()
        meanwhile()
        execution = self.finish_cursor(self.client, fetched)
        self.assert_offloaded(execution, stock_rows(self.client, ROWS))
        self.assertEqual(execution.pages, (0, PAGES))
        self.assertGreater(self.compare(session=self.client).pages[0], 0)
        self.assert_settles()

    def pause_a_query(self, meanwhile):
        """The filter is the kernel's first stage, so the join and the sums come after the pause."""
        query = f"{TOTALS} WHERE gate(id)"
        self.assert_loads_afresh()
        self.create_gate()
        self.client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        self.client.send(query)
        self.await_wait(self.client, "advisory")

        self.change_and_vacuum()
        meanwhile()
        self.open_gate()
        execution = Execution.of(self.client.receive())
        self.assert_offloaded(execution, stock_rows(self.client, query))
        self.assertEqual(execution.pages, (PAGES, 0))
        self.compare(session=self.client)
        self.assert_settles()

    def evict(self):
        self.assertGreater(self.number("SELECT gpujoin.evict('item')"), 0)

    def evict_and_refresh(self):
        self.evict()
        self.assert_reads(0, PAGES)

    def test_a_loader_during_changes(self):
        self.pause_a_loader(lambda: None)

    def test_a_loader_during_a_refresh(self):
        self.pause_a_loader(self.compare)

    def test_a_loader_during_an_eviction(self):
        self.pause_a_loader(self.evict)

    def test_a_query_during_a_refresh(self):
        self.pause_a_query(lambda: self.assert_reads(PAGES - 3, 3))

    def test_a_query_during_an_eviction(self):
        self.pause_a_query(self.evict_and_refresh)
