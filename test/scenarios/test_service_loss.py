"""A dead service costs a fallback or an error, never a wrong answer or a restart of the server."""

import os
import re
import signal

from scenario import (
    JOIN,
    ROWS,
    TOTALS,
    Execution,
    Scenario,
    frozen,
    stock_rows,
)

from harness.processes import is_running, parent, read_process_file
from harness.server import wait_until
from harness.service import await_service

PAGES = 2000


class ServiceLoss(Scenario):
    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)
        self.execute("SELECT gpujoin.reset_stats()")
        self.service = self.device("service_pid")
        self.supervisor = parent(self.service)

    def kill_service(self):
        os.kill(self.service, signal.SIGKILL)
        wait_until(lambda: not is_running(self.service), "the service to end")

    def assert_recovers(self):
        """The session that was open all along goes on, with a new service and an empty cache."""
        successor = f"SELECT FROM gpujoin.devices WHERE service_pid <> {self.service}"
        wait_until(lambda: self.session.rows(successor), "a new service")
        self.assert_loads_afresh()

    def assert_fell_back(self, result, query):
        execution = Execution.of(result)
        self.assertIn("service is not running", execution.node["Fallback"])
        self.assertCountEqual(execution.rows, stock_rows(self.session, query))
        self.assertEqual(self.number("SELECT fallbacks_service FROM gpujoin.stats"), 1)

    def test_before_a_query(self):
        with frozen(self.supervisor):
            self.kill_service()
            self.assert_fell_back(self.session.execute(TOTALS), TOTALS)
            self.assertEqual(self.session.rows("TABLE gpujoin.devices"), [])
            with self.assert_raises("58000"):
                self.execute("SELECT gpujoin.prewarm('item')")
            self.execute("CREATE TABLE scrap ()", "DROP TABLE scrap")
        self.assert_recovers()

    def test_before_the_first_row(self):
        self.create_gate()
        query = f"{TOTALS} WHERE gate(id + digit)"
        client = self.connect()
        client.send(query)
        self.await_wait(client, "advisory")
        self.kill_service()
        self.open_gate()
        self.assert_fell_back(client.receive(), query)
        self.assert_recovers()

    def assert_raises_in_mid_stream(self, query):
        self.execute(
            "BEGIN; SET LOCAL gpujoin.result_buffer = '8kB'",
            f"DECLARE c NO SCROLL CURSOR FOR {query}",
            "FETCH 1 c",
        )
        self.kill_service()
        with self.assert_raises("58000"):
            self.execute("FETCH ALL c")
        self.execute("ROLLBACK")
        self.assert_recovers()

    def test_in_mid_stream(self):
        self.assert_raises_in_mid_stream(ROWS)

    def test_in_mid_stream_of_groups(self):
        self.assert_raises_in_mid_stream(f"SELECT id, sum(price) FROM {JOIN} GROUP BY id")

    def test_the_supervisor_is_terminated(self):
        os.kill(self.supervisor, signal.SIGTERM)
        wait_until(lambda: not is_running(self.service), "the service to end")
        self.assert_recovers()

    def test_one_that_keeps_dying_is_started_ever_later(self):
        self.server.restart()
        with self.server.connect() as session:
            for _ in range(3):
                self.service = await_service(session)
                self.kill_service()
        self.server.wait_until_ready()
        delays = [int(ms) for ms in re.findall(r"start again in (\d+) ms", self.server.log())]
        self.assertEqual(delays[-1], 2 * delays[-2])
        self.server.restart()

    def test_linux_kills_it_first_for_memory(self):
        self.assertEqual(read_process_file(self.service, "oom_score_adj").strip(), "1000")
