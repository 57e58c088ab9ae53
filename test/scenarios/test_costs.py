"""In auto, work that suits stock PostgreSQL stays there, and its near twin does not."""

from scenario import Scenario


class Costs(Scenario):
    settings = {"gpujoin.mode": "auto", "gpujoin.cpu_threads": 2, "session_preload_libraries": ""}

    def setUp(self):
        super().setUp()
        self.execute(
            "CREATE TABLE person AS SELECT i AS id FROM generate_series(1, 50000) i",
            "VACUUM ANALYZE person",
        )

    def plan(self, query):
        return "\n".join(line for (line,) in self.session.rows(f"EXPLAIN {query}"))

    def is_offloaded(self, query):
        return "GpuJoin" in self.plan(query)

    def create_visits(self):
        self.execute(
            "CREATE TABLE visit AS SELECT i % 50000 AS id, i % 50000 AS twin"
            " FROM generate_series(1, 200000) i; CREATE INDEX ON person (id)",
            "VACUUM ANALYZE visit",
            "SELECT gpujoin.prewarm('visit'), gpujoin.prewarm('person')",
        )

    def test_a_task_is_not_cut_short_where_its_rows_are_underestimated(self):
        self.create_visits()
        plan = self.plan(
            "SELECT count(*) FROM visit v JOIN person a ON a.id = v.id AND a.id + 0 = v.twin"
            " JOIN person b ON b.id = v.id + a.id"
        )
        self.assertIn("Depth 2", plan)
        self.assertNotIn("Nested Loop", plan)

    def test_a_loop_over_a_cte_gives_way_to_a_task_that_costs_little_more(self):
        query = (
            "WITH people AS MATERIALIZED (SELECT id, id % 2 AS odd, id % 1 AS one FROM person)"
            " SELECT a.id FROM people a JOIN people b USING (id)"
            " WHERE (a.odd, a.one, a.id * 0) = (0, 0, 0) AND (b.odd, b.one, b.id * 0) = (0, 0, 0)"
        )
        self.assertTrue(self.is_offloaded(query))
        self.execute("SET gpujoin.mode = off")
        self.assertIn("Nested Loop", self.plan(query))

    def test_a_limit_that_stock_may_soon_reach_stays_there(self):
        self.create_visits()
        query = "SELECT 1 FROM visit JOIN person USING (id) WHERE twin % 2 = 0 AND id % 3 = 0"
        self.assertFalse(self.is_offloaded(f"{query} LIMIT 1"))
        self.assertTrue(self.is_offloaded(f"{query} LIMIT 100000"))
        self.assertTrue(self.is_offloaded(f"{query} ORDER BY twin + id LIMIT 1"))

    def test_lookups_are_passed_over_but_not_a_large_join_above_them(self):
        self.create_visits()
        self.execute("SET join_collapse_limit = 2")
        lookups = "SELECT count(*) FROM person a JOIN person b ON b.id = a.id + 1 AND a.id < 5"
        self.assertFalse(self.is_offloaded(lookups))
        self.assertRegex(
            self.plan(f"{lookups} JOIN visit v ON v.id = b.id"), r"(?s)GpuJoin.*Nested Loop"
        )

    def test_toasted_values_are_charged_for_whether_resident_or_not(self):
        self.execute(
            "CREATE TABLE letter (id int, body text); ALTER TABLE letter ALTER body SET STORAGE"
            " external; INSERT INTO letter SELECT i, repeat('x', 16000)"
            " FROM generate_series(1, 3000) i",
            "VACUUM ANALYZE letter",
        )
        for _ in range(2):
            self.assertTrue(self.is_offloaded("SELECT id FROM letter JOIN person USING (id)"))
            self.assertFalse(self.is_offloaded("SELECT body FROM letter JOIN person USING (id)"))
            self.execute("SELECT gpujoin.prewarm('letter')")

    def test_each_partition_is_charged_for(self):
        for name, count in {"few": 2, "many": 500}.items():
            self.execute(
                f"CREATE TABLE {name} (id int) PARTITION BY HASH (id)",
                *(
                    f"CREATE TABLE {name}_{at} PARTITION OF {name}"
                    f" FOR VALUES WITH (MODULUS {count}, REMAINDER {at})"
                    for at in range(count)
                ),
                f"INSERT INTO {name} TABLE person",
                f"VACUUM ANALYZE {name}",
            )
        self.assertTrue(self.is_offloaded("SELECT count(*) FROM few JOIN person USING (id)"))
        self.assertFalse(self.is_offloaded("SELECT count(*) FROM many JOIN person USING (id)"))

    def test_a_rewritten_table_and_a_serializable_reader_do_not_count_on_the_cache(self):
        def cost():
            query = "EXPLAIN (FORMAT YAML) SELECT count(*) FROM person a JOIN person b USING (id)"
            return float(self.session.value(query).partition("Total Cost:")[2].split()[0])

        cold = cost()
        self.execute("SELECT gpujoin.prewarm('person')")
        self.assertLess(cost(), cold)
        self.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        self.assertEqual(cost(), cold)
        self.execute("COMMIT", "VACUUM FULL person", "VACUUM person")
        self.assertEqual(cost(), cold)

    def test_keys_that_defeat_a_tree_are_charged_for_with_or_without_statistics(self):
        def cost(key):
            self.execute(
                "DROP TABLE IF EXISTS band",
                f"CREATE TABLE band AS SELECT {key} AS key FROM generate_series(1000, 3999) i",
                "VACUUM band",
            )
            costs = []
            for _ in range(2):
                plan = self.session.value(f"EXPLAIN (FORMAT YAML) {query}")
                self.assertIn("GiST", plan)
                costs.append(float(plan.partition("Total Cost:")[2].split()[0]))
                self.execute("ANALYZE band")
            return costs

        self.execute("SET gpujoin.mode = force")
        for condition, distinct, tied in (
            (
                "a.key >= b.key AND a.key <= b.key",
                "(i || ' sample')::varchar COLLATE \"C\"",
                "('a sample ' || i)::varchar COLLATE \"C\"",
            ),
            ("a.key <<= b.key", "(i || '::1')::inet", "('2001::' || i)::inet"),
            ("a.key && b.key", "numrange(i, i + 1)", "numrange(i + 1e-30, i + 1)"),
        ):
            with self.subTest(condition):
                query = f"SELECT count(*) FROM band a JOIN band b ON {condition}"
                (unknown, good), (_, bad) = cost(distinct), cost(tied)
                self.assertGreater(bad, 5 * good)
                self.assertGreater(unknown, 5 * good)
