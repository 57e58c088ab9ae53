"""What gpujoin.activity and pg_stat_activity show of work in progress."""

from scenario import ENDLESS, ROWS, TOTALS, Scenario, create_items, frozen

from harness import installation
from harness.server import wait_until

PAGES = 3000


class Activity(Scenario):
    def setUp(self):
        super().setUp()
        create_items(self.session, PAGES)
        self.client = self.connect()

    def shown(self, columns, condition="true", session=None):
        query = f"SELECT {columns} FROM gpujoin.activity WHERE pid = {self.client.pid}"
        return (session or self.session).rows(f"{query} AND {condition}")

    def await_shown(self, columns, condition):
        return wait_until(lambda: self.shown(columns, condition), condition)

    def cancel(self):
        self.client.cancel()
        with self.assert_raises("57014"):
            self.client.receive()

    def test_a_long_join_shows_its_rows_as_it_goes(self):
        self.execute("CREATE TABLE many AS SELECT generate_series(1, 3000000) id")
        self.execute("CREATE TABLE few AS TABLE many LIMIT 100000")
        self.execute("VACUUM ANALYZE many, few", "SELECT gpujoin.prewarm('many')")
        self.client.send("SELECT count(*) FROM many a JOIN few b ON a.id + b.id < 0")
        self.assertEqual(
            self.await_shown("operation, rows_total", "rows_done BETWEEN 100001 AND 2999999"),
            [("join", "3000000")],
        )
        self.cancel()
        self.assertEqual(self.shown("1"), [])

    def test_an_open_cursor_is_shown_until_its_last_row(self):
        self.client.execute(
            "BEGIN; SET gpujoin.result_buffer = '8kB';"
            f"DECLARE c NO SCROLL CURSOR FOR {ROWS}; FETCH 2500 c"
        )
        [(phase, done, total)] = self.shown("phase, rows_done, rows_total")
        self.assertEqual((phase, int(total)), ("returning", PAGES))
        self.assertTrue(0 < int(done) <= PAGES, done)
        self.client.execute("FETCH ALL c")
        self.assertEqual(self.shown("1"), [])

    def test_batches_are_counted(self):
        self.client.execute("SET gpujoin.work_mem = '64kB'")
        self.client.send(ENDLESS)
        self.assertEqual(self.await_shown("rows_done", "batch > 0"), [(None,)])
        self.cancel()

    def test_a_prewarm_shows_its_table(self):
        self.client.execute("SELECT gpujoin.prewarm('item', '{id}')")
        with frozen(self.device("service_pid")):
            self.client.send("SELECT gpujoin.prewarm('item')")
            self.assertEqual(
                self.await_shown("operation, batch, batches, rows_total", "phase = 'loading'"),
                [("prewarm", "1", "1", str(PAGES))],
            )
        self.client.receive()
        self.assertEqual(self.shown("1"), [])

    def test_another_role_sees_only_that_there_is_work(self):
        self.execute("CREATE ROLE watcher LOGIN")
        self.addCleanup(self.execute, "DROP ROLE watcher")
        self.client.send(ENDLESS)
        self.await_shown("1", "phase = 'aggregating'")
        watcher = self.connect(user="watcher")
        columns = "operation, phase, rows_total"
        hidden = [("<insufficient privilege>", None, None)]
        self.assertEqual(self.shown(columns, session=watcher), hidden)
        self.execute("GRANT pg_read_all_stats TO watcher")
        self.assertEqual(self.shown(columns, session=watcher), self.shown(columns))
        self.cancel()

    def test_waits_have_names(self):
        named = installation.major_version() >= 17
        with frozen(self.device("service_pid")):
            self.client.send(TOTALS)
            self.await_wait(self.client, "GpuJoinService" if named else "Extension")
        self.client.receive()
        self.client.send(ENDLESS)
        self.await_wait(self.client, "GpuJoinRun" if named else "Extension")
        self.cancel()
