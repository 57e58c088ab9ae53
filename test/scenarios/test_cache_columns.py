"""A column's meaning changes, or differs between roles, while its pages stay as they are."""

from scenario import JOIN, TOTALS, Scenario

PAGES = 40


class Columns(Scenario):
    def setUp(self):
        super().setUp()
        self.warm_items(PAGES)

    def add_column(self, definition, value):
        name = definition.split()[0]
        self.execute(f"ALTER TABLE item ADD {definition}", f"UPDATE item SET {name} = {value}")
        self.execute("VACUUM item")

    def alter_without_rewriting(self, alteration):
        file = "SELECT pg_relation_filenode('item')"
        before = self.number(file)
        self.execute(f"ALTER TABLE item {alteration}")
        self.assertEqual(self.number(file), before)

    def test_another_default_after_a_rollback(self):
        query = f"SELECT id, added FROM {JOIN}"
        for definition in (
            "int DEFAULT 1",
            "int DEFAULT 2",
            "int",
            "text DEFAULT 'a'",
            "text DEFAULT 'b'",
        ):
            self.execute("BEGIN", f"ALTER TABLE item ADD added {definition}")
            self.assert_loads_afresh(query)
            self.execute("ROLLBACK")
        self.assert_reads(PAGES, 0)

    def test_int_to_oid(self):
        query = f"SELECT id, code FROM {JOIN} WHERE code > '10'"
        self.add_column("code int", "id - 20")
        self.assert_loads_afresh(query)
        self.alter_without_rewriting("ALTER code TYPE oid")
        self.assert_loads_afresh(query)

    def test_another_collation(self):
        if not self.session.rows("SELECT FROM pg_collation WHERE collname = 'und-x-icu'"):
            self.skipTest("the server has no ICU")
        query = f"SELECT id, word FROM {JOIN} WHERE word < 'b'"
        self.add_column('word text COLLATE "C"', "(ARRAY['a', 'B', 'c', 'D'])[id % 4 + 1]")
        self.assert_loads_afresh(query)
        bytewise = self.compare(query).rows
        self.alter_without_rewriting('ALTER word TYPE text COLLATE "und-x-icu"')
        self.assert_loads_afresh(query)
        self.assertLess(len(self.compare(query).rows), len(bytewise))

    def test_enum_values_added_and_renamed(self):
        query = f"SELECT id, size FROM {JOIN} WHERE size < 'large'"
        self.execute("CREATE TYPE size AS ENUM ('small', 'large')")
        self.add_column("size size", "(enum_range(NULL::size))[id % 2 + 1]")
        self.assert_loads_afresh(query)
        self.execute("ALTER TYPE size ADD VALUE 'tiny' BEFORE 'small'")
        self.execute("UPDATE item SET size = 'tiny' WHERE id = 7", "VACUUM item")
        self.assert_reads(PAGES - 1, 1, query=query)
        self.execute("ALTER TYPE size RENAME VALUE 'small' TO 'modest'")
        self.assert_reads(PAGES, 0, query=query)

    def test_toasted_values(self):
        query = f"SELECT id, md5(body) FROM {JOIN}"
        self.execute("ALTER TABLE item ADD body text, ALTER body SET STORAGE external")
        self.execute("UPDATE item SET body = repeat(md5(id::text), 400)", "VACUUM item")
        self.assert_loads_afresh(query)
        # VACUUM removes the old value's chunks, and the new ones may take their place.
        self.execute("UPDATE item SET body = NULL WHERE id = 7", "VACUUM item")
        self.execute("UPDATE item SET body = repeat('new', 4000) WHERE id = 8", "VACUUM item")
        self.assert_reads(PAGES - 2, 2, query=query)
        self.assert_reads(PAGES, 0, query=query)

    def test_two_roles_under_row_level_security(self):
        self.execute(
            "CREATE ROLE odd; CREATE ROLE even; GRANT SELECT ON item TO odd, even;"
            "ALTER TABLE item ENABLE ROW LEVEL SECURITY;"
            "CREATE POLICY odd ON item TO odd USING (id % 2 = 1);"
            "CREATE POLICY even ON item TO even USING (id % 2 = 0);"
            "SELECT gpujoin.evict('item')"
        )
        self.execute("SET ROLE odd")
        odd = self.assert_reads(0, PAGES, query=f"{TOTALS} WHERE 1 / (id % 2) = 1")
        self.execute("SET ROLE even")
        even = self.assert_reads(PAGES, 0, query=f"{TOTALS} WHERE 1 / (1 - id % 2) = 1")
        self.assertNotEqual(odd.rows, even.rows)
        self.execute("RESET ROLE")
        self.assert_reads(PAGES, 0)

    def test_a_masked_row_raises_no_error(self):
        self.add_column("digits text", "CASE id WHEN 7 THEN 'seven' ELSE (id % 2)::text END")
        self.execute("SELECT gpujoin.prewarm('item')", "DELETE FROM item WHERE id = 7")
        queries = (
            f"{TOTALS} WHERE 100 / (id - 7) > 0",
            f"SELECT sum(digit / (id - 7)) FROM {JOIN}",
            f"{TOTALS} WHERE digits::int = 1",
        )
        for query in queries:
            self.assert_reads(PAGES - 1, 1, query=query)
        self.execute("VACUUM item")
        for query in queries:
            self.assertGreaterEqual(self.compare(query).pages[0], PAGES - 1)
