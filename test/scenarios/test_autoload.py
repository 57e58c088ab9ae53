"""A repeated statement that would win once resident gets its columns loaded in the background."""

import contextlib

from scenario import Scenario, frozen, stock_rows

from harness.processes import is_running
from harness.server import Standby, wait_until

SEGMENT_PAGES = 4084
LINE_PAGES = 10_000
LOADERS = "SELECT pid, query FROM pg_stat_activity WHERE backend_type = 'gpujoin loader'"


def totals(aggregate="sum(price)", brand=7, line="line"):
    """An index is cheaper than reading the table, but dearer than the cache.

    The sleep makes it slow enough to count on any machine.
    """
    return (
        f"SELECT *, pg_sleep(0.002) FROM (SELECT count(*), {aggregate} FROM {line}"
        f" JOIN part ON part = part.id WHERE brand = {brand}) totals"
    )


def create_tables(session):
    session.execute(
        "CREATE TABLE part AS SELECT i AS id, i % 100 AS brand FROM generate_series(0, 4999) i;"
        "CREATE TABLE line (part int, price int, tax int, noise int8, filler char(450) DEFAULT '')"
        " WITH (fillfactor = 20);"
        "INSERT INTO line SELECT i % 5000, i % 100, i % 7, hashint4(i)::int8 * hashint4(-i)"
        f" FROM generate_series(1, {3 * LINE_PAGES}) i;"
        "CREATE INDEX ON line (part)"
    )
    session.execute("VACUUM ANALYZE part, line")


class LoadingScenario(Scenario):
    settings = {
        "gpujoin.mode": "auto",
        "gpujoin.cpu_threads": 2,
        "session_preload_libraries": "",
        "log_min_messages": "debug1",
    }

    def setUp(self):
        super().setUp()
        create_tables(self.session)
        self.log_start = len(self.server.log())

    def tidy(self):
        with self.server.connect() as session:
            wait_until(lambda: not session.rows(LOADERS), "the loader to end")
        super().tidy()

    def log(self):
        return self.server.log()[self.log_start :]

    def await_log(self, text):
        wait_until(lambda: text in self.log(), f"the log to say: {text}", timeout=20)
        wait_until(lambda: not self.session.rows(LOADERS), "the loader to end")

    def plan(self, query, session=None):
        return "\n".join(line for (line,) in (session or self.session).rows(f"EXPLAIN {query}"))

    def repeat(self, query, times=3, session=None):
        for _ in range(times):
            (session or self.session).execute(query)

    def resident(self, table="line"):
        rows = self.session.rows(
            "SELECT attname, pages_resident FROM gpujoin.cache"
            f" WHERE relation = '{table}'::regclass"
        )
        return {name: int(pages) for name, pages in rows}

    def assert_nothing_was_asked_for(self):
        """Loads keep their order, so once a later one is done, none is still to come."""
        self.repeat(totals(line="spare"))
        self.await_log('has loaded "spare"')
        self.assertEqual(self.resident(), {})

    def create_spare(self):
        self.execute(
            "CREATE TABLE spare (LIKE line INCLUDING ALL) WITH (fillfactor = 20);"
            "INSERT INTO spare TABLE line",
            "VACUUM ANALYZE spare",
        )

    @contextlib.contextmanager
    def loader_in_first_piece(self, session=None):
        """The loader holds its table's lock, and waits for the service."""
        (session or self.session).execute("SELECT gpujoin.prewarm('part')")
        with frozen(self.device("service_pid")):
            self.repeat(totals(), session=session)
            waiting = f"{LOADERS} AND query = 'loading line' AND wait_event_type = 'Extension'"
            yield wait_until(lambda: self.session.rows(waiting), "the loader to wait")


class Autoload(LoadingScenario):
    def assert_runs_resident(self, query, session=None):
        session = session or self.session
        plan = self.plan(f"ANALYZE {query}", session)
        self.assertIn("GpuJoin", plan)
        self.assertRegex(plan, r"Resident\W+1\d{4}\b")
        self.assertEqual(session.rows(query), stock_rows(session, query))

    def test_the_third_run_loads_the_columns_in_use_whatever_the_constants_and_connections(self):
        self.assertNotIn("GpuJoin", self.plan(totals()))
        for brand in range(3):
            self.repeat(totals(brand=brand), 1, self.connect())
        self.await_log('has loaded "line"')
        self.assertEqual(self.resident(), {"part": LINE_PAGES, "price": LINE_PAGES})
        self.assert_runs_resident(totals())

    def test_statements_with_other_columns_do_not_displace_each_other(self):
        for loads, aggregate in enumerate(("sum(price)", "sum(tax)"), 1):
            self.repeat(totals(aggregate))
            wait_until(lambda n=loads: self.log().count('has loaded "line"') == n, "the load")
        self.assertIn("GpuJoin", self.plan(totals("sum(price)")))
        self.assertIn("GpuJoin", self.plan(totals("sum(tax)")))

    def test_a_table_that_a_gpujoin_reads_through_an_index_is_loaded_too(self):
        self.execute(
            "CREATE TABLE sale AS SELECT i % 5000 AS part FROM generate_series(1, 300000) i",
            "VACUUM ANALYZE sale",
            "SELECT gpujoin.prewarm('sale')",
        )
        query = (
            "SELECT *, pg_sleep(0.002) FROM (SELECT sum(price) FROM sale JOIN line USING (part)"
            " WHERE line.part < 100) totals"
        )
        self.assertRegex(self.plan(query), r"(?s)GpuJoin.*Index Scan")
        self.repeat(query)
        self.await_log('has loaded "line"')
        self.assertNotIn("Index Scan", self.plan(query))
        self.assert_runs_resident(query)

    def test_cached_plans_ask_for_a_load_and_see_it(self):
        idle = self.connect()
        for session in (self.session, idle):
            session.execute(f"PREPARE report AS {totals()}")
        self.assertNotIn("GpuJoin", self.plan("EXECUTE report", idle))
        self.repeat("EXECUTE report")
        self.await_log('has loaded "line"')
        self.assertIn("GpuJoin", self.plan("EXECUTE report", idle))
        self.assert_runs_resident("EXECUTE report")

    def test_cached_plans_see_a_prewarm(self):
        self.execute(f"PREPARE report AS {totals()}")
        self.assertNotIn("GpuJoin", self.plan("EXECUTE report"))
        self.connect().execute("SELECT gpujoin.prewarm('line')")
        self.assertIn("GpuJoin", self.plan("EXECUTE report"))

    def test_nothing_is_loaded_for_statements_that_cannot_gain_or_have_not_run(self):
        self.create_spare()
        self.repeat(f"EXPLAIN {totals()}", 10)
        self.repeat(totals(), 2)
        self.repeat(totals("sum(tax)", "7 AND part.id = 7"), 10)
        for setting in (
            "gpujoin.load_after = 0",
            "gpujoin.mode = off",
            "gpujoin.use_cache = off",
            "default_transaction_isolation = serializable",
        ):
            session = self.connect()
            session.execute(f"SET {setting}")
            self.repeat(totals("sum(noise)"), 10, session)
        self.assert_nothing_was_asked_for()

    def test_an_evicted_table_is_loaded_again(self):
        for loads in (1, 2):
            self.execute("SELECT gpujoin.evict('line')")
            self.repeat(totals())
            wait_until(lambda n=loads: self.log().count('has loaded "line"') == n, "the load")
        self.assert_runs_resident(totals())

    def test_changed_pages_are_left_out(self):
        self.execute("UPDATE line SET price = 0 WHERE ctid IN ('(5,1)', '(5000,1)')")
        self.repeat(totals())
        self.await_log('has loaded "line"')
        self.assertEqual(self.resident(), {"part": LINE_PAGES - 2, "price": LINE_PAGES - 2})
        self.assertIn("GpuJoin", self.plan(totals()))
        self.assertEqual(self.session.rows(totals()), stock_rows(self.session, totals()))

    def test_partitions_are_loaded(self):
        self.execute(
            "CREATE TABLE parted (LIKE line INCLUDING DEFAULTS) PARTITION BY RANGE (tax);"
            "CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (3)"
            " WITH (fillfactor = 20);"
            "CREATE TABLE high PARTITION OF parted DEFAULT WITH (fillfactor = 20);"
            "INSERT INTO parted TABLE line; CREATE INDEX ON parted (part)",
            "VACUUM ANALYZE parted",
        )
        self.repeat(totals(line="parted"))
        self.await_log('has loaded "high"')
        self.assertIn('has loaded "low"', self.log())
        self.assert_runs_resident(totals(line="parted"))

    def test_ddl_waits_for_one_piece_and_the_load_is_taken_up_later(self):
        altering = self.connect()
        with self.loader_in_first_piece():
            altering.send("BEGIN; ALTER TABLE line DROP filler")
            self.await_wait(altering, "Lock")
        altering.receive()
        self.await_log("which is locked or gone")
        altering.execute("ROLLBACK")
        self.assertEqual(self.resident(), {"part": SEGMENT_PAGES, "price": SEGMENT_PAGES})
        self.execute("SET random_page_cost = 1.5")  # Keeps the index ahead of the part loaded.
        self.repeat(totals())
        self.await_log('has loaded "line"')
        self.assertEqual(self.resident(), {"part": LINE_PAGES, "price": LINE_PAGES})

    def test_one_load_runs_at_a_time_and_a_dropped_column_is_left_out(self):
        self.create_spare()
        with self.loader_in_first_piece() as loaders:
            self.repeat(totals(line="spare"))
            self.execute("ALTER TABLE spare DROP price")
            self.assertEqual(self.session.rows(LOADERS), loaders)
        self.await_log('has loaded "spare"')
        self.assertEqual(self.resident("spare"), {"part": LINE_PAGES})

    def test_a_database_can_be_dropped_under_its_loader_and_others_are_served_next(self):
        self.server.create_database("doomed")
        session, dropping = self.connect(database="doomed"), self.connect()
        create_tables(session)
        with self.loader_in_first_piece(session):
            session.close()
            self.repeat(totals())
            dropping.send("DROP DATABASE doomed")
            lock = f"SELECT FROM pg_locks WHERE pid = {dropping.pid} AND locktype = 'object'"
            wait_until(lambda: self.session.rows(lock), "the database's lock")
        dropping.receive()
        self.await_log('has loaded "line"')
        self.assertIn("gpujoin leaves database", self.log())
        self.assert_runs_resident(totals())

    def test_a_load_that_was_cancelled_is_not_tried_again(self):
        self.create_spare()
        with self.loader_in_first_piece() as [(pid, _)]:
            self.execute(f"SELECT pg_cancel_backend({pid})")
            wait_until(lambda: not is_running(pid), "the loader to end")
        self.repeat(totals(), 10)
        self.assert_nothing_was_asked_for()

    def test_a_standby_loads_once_it_may_use_the_cache(self):
        with Standby(self.server) as standby, standby.connect() as session:
            session.execute("SET gpujoin.cache_on_standby = on")
            self.repeat(totals(), session=session)
            wait_until(lambda: 'has loaded "line"' in standby.log(), "the load")
            self.assert_runs_resident(totals(), session)


class AutoloadIntoSmallCache(LoadingScenario):
    settings = LoadingScenario.settings | {"gpujoin.cache_size": "400kB"}

    def test_a_table_that_does_not_fit_evicts_nothing_and_is_tried_once(self):
        self.execute(
            "CREATE TABLE kept AS SELECT noise FROM line LIMIT 20000",
            "VACUUM kept",
            "SELECT gpujoin.prewarm('kept')",
        )
        kept = self.resident("kept")
        self.repeat(totals("max(noise)"))
        self.await_log('could not load "line": no room in the cache')
        self.repeat(totals("max(noise)"), 10)
        self.assertEqual(self.resident(), {})

        # Fewer columns do fit, and their load comes after any second try.
        self.repeat(totals())
        self.await_log('has loaded "line"')
        self.assertEqual(self.log().count("could not load"), 1)
        self.assertEqual(self.resident("kept"), kept)
