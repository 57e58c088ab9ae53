"""The cache keeps to its bound, and gives memory back."""

from scenario import JOIN, Scenario, create_items

CACHE_SIZE = 1 << 20
DIGESTS = f"SELECT count(*), sum(price), count(*) FILTER (WHERE digest LIKE 'a%') FROM {JOIN}"


class CacheSize(Scenario):
    settings = {"gpujoin.cache_size": f"{CACHE_SIZE}B"}

    def test_a_table_larger_than_the_cache_keeps_a_stable_part(self):
        # Each of the three segments needs well over a third of the cache.
        self.execute(
            "CREATE TABLE item (id int, price int, digest text, filler char(450) DEFAULT '')"
            " WITH (fillfactor = 10);"
            "INSERT INTO item SELECT i, i, repeat(md5(i::text), 3)"
            " FROM generate_series(1, 12000) i",
            "VACUUM item",
        )
        self.assert_reads(0, 12000, query=DIGESTS)
        resident, streamed = self.compare(DIGESTS).pages
        self.assertTrue(0 < resident < 12000, resident)
        for _ in range(2):
            execution = self.assert_reads(resident, streamed, query=DIGESTS)
            self.assertEqual(execution.reasons, ["no room in the cache"])
        self.assertLessEqual(self.device("cache_used"), CACHE_SIZE)
        self.assertEqual(
            self.session.rows(
                "SELECT DISTINCT pages_resident, streamed_because FROM gpujoin.cache"
            ),
            [(str(resident), "no room in the cache")],
        )

    def test_the_least_recently_used_table_makes_room(self):
        for name in ("first", "second", "third"):
            self.execute(
                f"CREATE TABLE {name} AS SELECT hashint4(i)::int8 * i AS value"
                " FROM generate_series(1, 50000) i",
                f"VACUUM {name}",
            )
        for name in ("first", "second", "first", "third"):
            self.execute(f"SELECT gpujoin.prewarm('{name}')")
        whole = "SELECT relation FROM gpujoin.cache WHERE pages_resident = pages_total"
        self.assertCountEqual(self.session.rows(whole), [("first",), ("third",)])

    def test_dropped_and_rewritten_tables_give_memory_back(self):
        for statement in (
            "DROP TABLE item",
            "TRUNCATE item",
            "VACUUM FULL item",
            "ALTER TABLE item ALTER price TYPE int8",
            "ALTER TABLE item SET UNLOGGED",
        ):
            with self.subTest(statement):
                self.execute("DROP TABLE IF EXISTS item")
                self.warm_items(100)
                self.assertGreater(self.device("cache_used"), 0)
                self.execute(statement)
                self.assertEqual(self.device("cache_used"), 0)

    def test_a_drop_that_is_rolled_back_frees_nothing(self):
        self.warm_items(100)
        self.execute("BEGIN", "DROP TABLE item", "ROLLBACK")
        self.assert_reads(100, 0)

    def test_a_dropped_database_gives_memory_back(self):
        self.server.create_database("doomed")
        with self.server.connect("doomed") as session:
            create_items(session, 100)
            self.assert_loads_afresh(session=session)
        self.assertGreater(self.device("cache_used"), 0)
        self.assertEqual(self.session.rows("TABLE gpujoin.cache"), [])
        self.server.drop_database("doomed")
        self.assertEqual(self.device("cache_used"), 0)
