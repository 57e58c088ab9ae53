"""Many connections share the device, and none can keep it from the others."""

from scenario import ENDLESS, ROWS, TOTALS, Execution, Scenario, stock_rows

from harness.server import wait_until

PAGES = 1000
CONNECTIONS = 200
# More than any device has turns, with two threads on the CPU.
HOGS = 12


class Crowd(Scenario):
    settings = {"max_connections": CONNECTIONS + 20, "gpujoin.cpu_threads": 2}

    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)
        self.execute("SELECT gpujoin.reset_stats()")

    def test_two_hundred_connections_get_their_own_answers(self):
        queries = [f"{TOTALS} WHERE price + digit > {number}" for number in range(CONNECTIONS)]
        clients = [self.connect() for _ in queries]
        self.execute("BEGIN", "LOCK item")
        for client, query in zip(clients, queries, strict=True):
            client.send(query)
        self.execute("COMMIT")
        for client, query in zip(clients, queries, strict=True):
            self.assert_offloaded(Execution.of(client.receive()), stock_rows(self.session, query))

    def test_a_short_query_passes_endless_ones(self):
        hogs = [self.connect() for _ in range(HOGS)]
        for hog in hogs:
            hog.send(ENDLESS)
        running = "SELECT FROM gpujoin.activity WHERE phase = 'aggregating'"
        wait_until(lambda: len(self.session.rows(running)) == HOGS, "the endless queries")
        wait_until(
            lambda: self.session.rows("SELECT FROM gpujoin.stats WHERE queue_time > 0"),
            "time in the queue",
        )
        self.assert_reads(PAGES, 0)
        plan = self.session.rows(f"EXPLAIN ANALYZE {TOTALS}")
        self.assertIn("Queue Time", str(plan))
        self.assertTrue(all(hog.is_busy() for hog in hogs))

    def test_idle_cursors_keep_no_turn_and_bounded_memory(self):
        """Each has a billion rows to come. Half of them wait in the midst of their batches."""
        before = self.device("sum(memory_used)")
        for number in range(HOGS):
            self.connect().execute(
                f"BEGIN; SET gpujoin.work_mem = '{'64kB' if number % 2 else '4GB'}';"
                "DECLARE c NO SCROLL CURSOR FOR SELECT * FROM item a"
                " JOIN item b ON a.id + b.id > 0 JOIN item c ON b.id + c.id > 0; FETCH 1 c"
            )
        self.assertEqual(self.number("SELECT count(*) FROM gpujoin.activity"), HOGS)
        self.assertLess(self.device("sum(memory_used)") - before, HOGS * (64 << 20))
        self.assert_reads(PAGES, 0, query=ROWS)
