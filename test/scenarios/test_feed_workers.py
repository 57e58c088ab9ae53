"""The node launches parallel workers itself, even where a Gather could not be used."""

from scenario import JOIN, ROWS, TOTALS, UNION, Execution, Scenario, create_items, stock_rows

# Three segments: one for the leader, and one for each of two workers.
PAGES = 8300


class FeedWorkers(Scenario):
    settings = {"gpujoin.feed_workers": 2}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        with cls.server.connect() as session:
            create_items(session, PAGES)

    def drop_objects(self, session):
        session.execute("SELECT gpujoin.evict('item')")

    def assert_fed_by(self, workers, execution):
        self.assertEqual(execution.pages, (0, PAGES))
        self.assertEqual(execution.node["Feed Workers"], workers)

    def test_workers_fill_the_cache_and_are_then_not_needed(self):
        for query in (TOTALS, ROWS):
            self.execute("SELECT gpujoin.evict('item')")
            self.assert_fed_by(2, self.compare(query))
            self.assertEqual(self.assert_reads(PAGES, 0, query=query).node["Feed Workers"], 0)

    def test_workers_feed_an_inner_side(self):
        query = "SELECT count(*), sum(a.price * b.id) FROM item a JOIN item b ON a.id = b.price"
        self.execute("SET gpujoin.use_cache = off")
        execution = self.assert_reads(0, 2 * PAGES, query=query)
        self.assertEqual(execution.node["Feed Workers"], 2)

    def test_workers_feed_the_arms_of_a_union(self):
        self.execute("SET gpujoin.use_cache = off")
        self.assertEqual(self.assert_reads(0, 2 * PAGES, query=UNION).node["Feed Workers"], 2)

    def test_the_settings_bound_them(self):
        self.execute("SET gpujoin.use_cache = off", "SET gpujoin.feed_workers = 1")
        self.assert_fed_by(1, self.compare())
        self.execute("SET gpujoin.feed_workers = -1")
        self.assert_fed_by(0, self.compare())
        self.execute("SET max_parallel_workers_per_gather = 3")
        self.assert_fed_by(3, self.compare())

    def test_they_see_the_leaders_snapshot_and_writes(self):
        self.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", "SET LOCAL gpujoin.use_cache = off")
        self.execute("UPDATE item SET price = -1 WHERE id % 100 = 1")
        self.connect().execute("UPDATE item SET price = price + 1 WHERE id % 100 = 2")
        self.assert_fed_by(2, self.compare())
        self.execute("ROLLBACK", "VACUUM item")

    def test_under_a_cursor_with_writes_between_fetches(self):
        stock = stock_rows(self.session, ROWS)
        self.execute(
            "BEGIN", "SET LOCAL gpujoin.use_cache = off", "CREATE TEMP TABLE log (n serial)"
        )
        self.execute(f"DECLARE c NO SCROLL CURSOR FOR {ROWS}")
        fetched = []
        for _ in range(4):
            fetched += self.session.rows("FETCH 1500 c")
            self.execute("INSERT INTO log DEFAULT VALUES")
        execution = self.finish_cursor(self.session, fetched)
        self.assert_offloaded(execution, stock)
        self.assert_fed_by(2, execution)

    def test_under_insert_select(self):
        self.execute("CREATE TEMP TABLE copied (id int, price int, n serial)")
        insert = f"INSERT INTO copied {ROWS} RETURNING id, price"
        execution = Execution.of(self.session.execute(insert))
        self.assert_offloaded(execution, stock_rows(self.session, ROWS))
        self.assert_fed_by(2, execution)

    def test_in_several_rounds(self):
        self.execute("SET gpujoin.use_cache = off", "SET gpujoin.work_mem = '8MB'")
        self.execute("SET gpujoin.result_buffer = '64kB'")
        self.assert_fed_by(2, self.compare(f"SELECT id, price, filler FROM {JOIN}"))

    def test_under_serializable(self):
        self.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        self.assert_fed_by(2, self.compare())
        locked = "SELECT locktype, relation::regclass FROM pg_locks WHERE mode = 'SIReadLock'"
        self.assertEqual(self.session.rows(locked), [("relation", "item")])

    def test_ddl_that_is_queued_behind_the_leader_does_not_hold_them_up(self):
        client, ddl = self.connect(), self.connect()
        client.execute("BEGIN; LOCK item IN ACCESS SHARE MODE")
        ddl.send("ALTER TABLE item ALTER price SET DEFAULT 0")
        self.await_wait(ddl, "relation")
        self.assert_fed_by(2, self.compare(session=client))
        client.execute("COMMIT")
        ddl.receive()


class NoWorkerAvailable(Scenario):
    # The supervisor takes the only slot, which the replication launcher would take first.
    settings = {
        "gpujoin.feed_workers": 2,
        "max_worker_processes": 1,
        "max_logical_replication_workers": 0,
    }

    def test_the_leader_reads_everything(self):
        create_items(self.session, PAGES)
        self.assertEqual(self.assert_reads(0, PAGES).node["Feed Workers"], 0)
        self.assert_reads(PAGES, 0)
