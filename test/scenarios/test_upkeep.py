"""gpujoin beside other extensions, and through dumps, upgrades and its own removal."""

import subprocess

from scenario import TOTALS, Scenario, create_items, stock_rows

from harness import sandbox
from harness.server import SUPERUSER, GpuJoinServer, Server, wait_until


class Upkeep(Scenario):
    settings = {"shared_preload_libraries": "pg_stat_statements,gpujoin"}

    def setUp(self):
        super().setUp()
        create_items(self.session, 20)

    def is_offloaded(self, statement):
        return "GpuJoin" in str(self.session.execute(statement).notices)

    def test_pg_stat_statements_counts_an_offloaded_query(self):
        self.execute("CREATE EXTENSION pg_stat_statements; SELECT pg_stat_statements_reset()")
        self.assertTrue(self.is_offloaded(TOTALS) and self.is_offloaded(TOTALS))
        counted = "SELECT calls, rows FROM pg_stat_statements WHERE query LIKE '%JOIN generate%'"
        self.assertCountEqual(map(tuple, self.session.rows(counted)), [("2", "2")])

    def test_the_tables_statistics_count_streamed_and_resident_rows(self):
        counted = "SELECT seq_scan, seq_tup_read FROM pg_stat_xact_user_tables"
        self.execute("SELECT pg_stat_force_next_flush()", "BEGIN")
        self.assertTrue(self.is_offloaded(TOTALS) and self.is_offloaded(TOTALS))
        self.assertEqual(self.session.rows(counted), [("2", "40")])
        self.execute("COMMIT")

    def test_turning_it_off_takes_hold_of_a_cached_plan(self):
        self.execute(f"PREPARE totals AS {TOTALS}")
        self.assertTrue(self.is_offloaded("EXECUTE totals"))
        self.execute("SET gpujoin.mode = off")
        self.assertFalse(self.is_offloaded("EXECUTE totals"))

    def test_dropping_the_extension_leaves_the_queries_to_postgresql(self):
        self.execute(f"PREPARE totals AS {TOTALS}")
        expected = self.compare().rows
        self.assertTrue(self.is_offloaded("EXECUTE totals"))
        self.execute("DROP EXTENSION gpujoin")
        self.addCleanup(self.execute, "CREATE EXTENSION gpujoin")
        self.assertFalse(self.is_offloaded(TOTALS))
        self.assertEqual(self.session.rows("EXECUTE totals"), expected)

    def test_a_dump_restores_with_the_extension(self):
        dump = self.server.run_client(["pg_dump"], check=True, stderr=subprocess.DEVNULL).stdout
        self.execute("CREATE DATABASE restored TEMPLATE template0")
        self.addCleanup(self.server.drop_database, "restored")
        command = ["psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "restored"]
        self.server.run_client(command, input=dump, check=True, stderr=subprocess.DEVNULL)
        restored = self.connect(database="restored")
        self.assertEqual(self.compare(session=restored).rows, stock_rows(self.session, TOTALS))

    def test_pg_upgrade_carries_the_extension_over(self):
        preload = {"shared_preload_libraries": "gpujoin"}
        with GpuJoinServer() as old, Server(preload) as new:
            with old.connect() as session:
                create_items(session, 20)
            old.stop()
            new.stop()
            folders = ["-d", old.data_directory, "-D", new.data_directory, "-b", old.bindir]
            subprocess.run(
                [new.bindir / "pg_upgrade", *folders, "--no-sync", "--username", SUPERUSER],
                cwd=new.directory,
                stdout=subprocess.PIPE,
                check=True,
                **sandbox.server_account(),
            )
            new.restart(self.server.settings)
            with new.connect() as session:
                wait_until(lambda: session.rows("SELECT FROM gpujoin.devices"), "the service")
                self.assertEqual(self.compare(session=session).rows, self.compare().rows)
