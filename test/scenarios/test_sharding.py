"""A coordinator and three shards, set up as docs/sharding.md says."""

import contextlib

from scenario import SETTINGS, Scenario

from harness.server import PORT, SUPERUSER, GpuJoinServer, Server

SHARDS = 3
TABLES = {
    "orders": "id int, customer int, region text",
    "line": "order_id int, price numeric(12,2)",
}
KEYS = {"orders": "id", "line": "order_id"}
JOIN = "FROM orders JOIN line ON order_id = id"


class Sharding(Scenario):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.server = stack.enter_context(Server())
        logged = SETTINGS | {"auto_explain.log_level": "log"}
        cls.shards = [stack.enter_context(GpuJoinServer(logged)) for _ in range(SHARDS)]

    def setUp(self):
        super().setUp()
        self.execute("CREATE EXTENSION postgres_fdw")
        for table, columns in TABLES.items():
            self.execute(f"CREATE TABLE {table} ({columns}) PARTITION BY HASH ({KEYS[table]})")
        for number, shard in enumerate(self.shards):
            self.add_shard(number, shard)
        self.execute(
            "INSERT INTO orders SELECT i, i % 70, 'r' || i % 4 FROM generate_series(1, 3000) i",
            "INSERT INTO line SELECT i % 3100, i % 997 * 0.37 FROM generate_series(1, 12000) i",
        )
        for shard in self.shards:
            self.connect(shard).execute("ANALYZE")

    def add_shard(self, number, shard):
        self.execute(
            f"CREATE SERVER shard{number} FOREIGN DATA WRAPPER postgres_fdw OPTIONS"
            f" (host '{shard.directory}', port '{PORT}', dbname 'postgres',"
            " use_remote_estimate 'true', fdw_tuple_cost '0.2',"
            " async_capable 'true', fetch_size '10000', batch_size '1000');"
            f"CREATE USER MAPPING FOR CURRENT_USER SERVER shard{number}"
            f" OPTIONS (user '{SUPERUSER}')"
        )
        for table, columns in TABLES.items():
            self.connect(shard).execute(f"CREATE TABLE {table} ({columns})")
            self.execute(
                f"CREATE FOREIGN TABLE {table}{number} PARTITION OF {table}"
                f" FOR VALUES WITH (MODULUS {SHARDS}, REMAINDER {number})"
                f" SERVER shard{number} OPTIONS (table_name '{table}')"
            )

    def assert_runs_on_each_shard(self, query, *properties):
        expected = self.session.rows(query)
        starts = [len(shard.log()) for shard in self.shards]
        self.execute("SET enable_partitionwise_join = on; SET enable_partitionwise_aggregate = on")
        plan = str(self.session.rows(f"EXPLAIN {query}"))
        self.assertEqual(plan.count("Async Foreign Scan"), SHARDS, plan)
        self.assertCountEqual(self.session.rows(query), expected)
        self.execute("RESET ALL")
        for shard, start in zip(self.shards, starts, strict=True):
            log = shard.log()[start:]
            self.assertNotRegex(log, "Fallback|Hash Join|Merge Join|Nested Loop")
            for text in ("GpuJoin", "Hash Cond", *properties):
                self.assertIn(text, log)

    def test_each_shard_joins_and_aggregates_its_part(self):
        self.assert_runs_on_each_shard(
            f"SELECT id, count(*), sum(price) {JOIN} GROUP BY id", "Aggregation"
        )
        self.assert_runs_on_each_shard(f"SELECT customer, price {JOIN} WHERE price > customer * 5")
