"""Several logical devices share the cache and each join."""

from scenario import JOIN, ROWS, UNION, Scenario, create_items

DEVICES = 3
PAGES = 9000
JOINS = [
    "item a JOIN item b USING (id)",
    "item a LEFT JOIN item b ON b.id = a.id * 2 AND b.price > 100",
    "item a FULL JOIN item b ON b.id::text = (a.id + 900)::text",
    "item a FULL JOIN (SELECT * FROM item WHERE id % 50 = 0) b ON b.id = a.id * 3",
]


class Devices(Scenario):
    settings = {"gpujoin.device_count": DEVICES}

    def test_segments_are_spread_and_given_back(self):
        self.warm_items(PAGES)
        holding = "SELECT count(*) FROM gpujoin.devices WHERE cache_used > 0"
        self.assertEqual(self.number(holding), DEVICES)
        self.assertEqual(self.compare(ROWS).node["Devices"], DEVICES)
        self.execute("UPDATE item SET price = 0 WHERE id % 1000 = 0")
        self.assert_reads(PAGES - 9, 9)
        self.execute("SELECT gpujoin.evict('item')")
        self.assertEqual(self.number(holding), 0)

    def test_each_device_has_the_constants_of_a_union(self):
        create_items(self.session, PAGES)
        self.compare(UNION)
        self.assert_reads(2 * PAGES, 0, query=UNION)

    def test_inner_sides_are_copied_or_partitioned(self):
        create_items(self.session, PAGES)
        for work_mem in ("1GB", "128kB"):
            self.execute(f"SET gpujoin.work_mem = '{work_mem}'")
            for join in JOINS[:3] if work_mem == "128kB" else JOINS:
                with self.subTest(work_mem=work_mem, join=join):
                    node = self.compare(f"SELECT a.id, b.id, b.price FROM {join}").node
                    self.assertEqual(node.get("Batches", 0) >= DEVICES, work_mem == "128kB")

    def test_groups_are_merged(self):
        create_items(self.session, PAGES)
        totals = "count(*), min(id), max(id), sum(id::numeric * 1e20), avg(price)"
        for query in (
            f"SELECT {totals} FROM {JOIN}",
            f"SELECT {totals} FROM {JOIN} WHERE price < 0",
            f"SELECT price, digit, {totals} FROM {JOIN} GROUP BY 1, 2",
        ):
            with self.subTest(query=query):
                self.assertIn("Aggregation", self.compare(query).node)

    def test_a_small_join_needs_no_file(self):
        create_items(self.session, 10)
        self.execute("SET gpujoin.spill_memory = 0", "SET temp_file_limit = 0")
        self.assertNotIn("Batches", self.compare().node)

    def test_a_query_may_stop_early(self):
        self.warm_items(PAGES)
        self.execute("SET gpujoin.result_buffer = '8kB'")
        self.assertEqual(len(self.session.rows(f"{ROWS} LIMIT 5")), 5)
        self.compare(ROWS)
