"""What a server does with the library, the extension, or only one of them."""

import stat

from scenario import TOTALS, Scenario, create_items, stock_rows

from harness.processes import is_running, parent
from harness.server import Server, wait_until
from harness.service import await_service


class Setup(Scenario):
    def test_create_extension_without_preloading_gives_a_hint(self):
        with Server() as server, server.connect() as session:
            with self.assert_raises("55000") as caught:
                session.execute("CREATE EXTENSION gpujoin")
            self.assertIn("shared_preload_libraries", caught.exception.hint)
            self.assertEqual(session.rows("SELECT FROM pg_namespace WHERE nspname = 'gpujoin'"), [])

    def test_a_database_without_the_extension_plans_as_before(self):
        self.execute("CREATE DATABASE bare TEMPLATE template0")
        bare = self.connect(database="bare")
        create_items(bare, 50)
        explain = f"EXPLAIN {TOTALS}"
        before = stock_rows(bare, explain)
        self.assertEqual(bare.rows(explain), before)
        bare.execute("CREATE EXTENSION gpujoin")
        self.assert_reads(0, 50, session=bare)
        bare.execute("DROP EXTENSION gpujoin")
        self.assertEqual(bare.rows(explain), before)

    def sockets(self):
        return [path for path in self.server.data_directory.rglob("*") if path.is_socket()]

    def test_only_the_servers_account_may_use_the_socket(self):
        [socket] = self.sockets()
        self.assertEqual(socket.stat().st_uid, self.server.data_directory.stat().st_uid)
        self.assertEqual(socket.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), 0)

    def test_the_service_ends_with_the_server(self):
        for mode in ("fast", "immediate", "crash"):
            session = self.connect()
            service = await_service(session)
            others = [pid for (pid,) in session.rows("SELECT pid FROM pg_stat_activity")]
            everyone = [service, parent(service), *others]
            self.server.stop(mode)
            wait_until(lambda pids=everyone: not any(map(is_running, pids)), "all processes to end")
            self.assertEqual(self.sockets(), [], mode)
            self.server.start()
            self.assertEqual(len(self.server.devices()), 1)
