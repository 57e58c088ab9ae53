"""The similarity join against pg_trgm and plain SQL, and while it runs."""

import os
import random
import signal
import unittest

from scenario import Scenario

from harness.server import wait_until

SYLLABLES = (
    '\'{an,Ber,co,DI,el,fu,gor,hi,ja,ko,lu,mi,7,42," "," ",-,_,'
    "é,É,ß,İ,Ж,ж,Σ,ς,語,本,🙂,²,٣}'::text[]"
)
# Each has `id` in it, so that it is evaluated for each row.
VALUES = {
    "text": f"SELECT string_agg(({SYLLABLES})[1 + (random() * 30)::int], '')"
    " FROM generate_series(1, id % 9)",
    "int[]": "SELECT array_agg((random() * 60)::int - 30) FROM generate_series(1, id % 13)",
    "int8[]": "SELECT array_agg(((random() * 8)::int8 - 4 << 32) + (random() * 5)::int)"
    " FROM generate_series(1, id % 13)",
    "real[]": "SELECT array_agg((random() - 0.4)::real) FROM generate_series(id, id + 10)",
}
JACCARD = (
    "(SELECT (count(*) FILTER (WHERE e = ANY (l.value) AND e = ANY (r.value)))::real"
    " / nullif(count(*), 0)::real FROM (SELECT DISTINCT unnest(l.value || r.value)) one (e))"
)
COSINE = (
    "(SELECT sum(x * y) / sqrt(sum(x * x) * sum(y * y))"
    " FROM unnest(l.value::float8[], r.value::float8[]) parts (x, y))"
)
ORACLES = {
    "text": "similarity(l.value, r.value)",
    "int[]": JACCARD,
    "int8[]": JACCARD,
    "real[]": COSINE,
}
# 90 billion comparisons of vectors.
ENDLESS = (
    "SELECT count(*) FROM gpujoin.similarity_join('SELECT i, array_fill(i::real, ''{64}'')"
    " FROM generate_series(1, 300000) i', method => 'exact')"
)


class Similarity(Scenario):
    settings = {"gpujoin.mode": "off", "auto_explain.log_min_duration": -1}

    def need(self, extension):
        if not self.session.rows(f"SELECT FROM pg_available_extensions WHERE name = '{extension}'"):
            raise unittest.SkipTest(f"needs {extension}")
        self.execute(f"CREATE EXTENSION {extension}")

    def create(self, table, kind, rows):
        self.execute(
            f"DROP TABLE IF EXISTS {table}; SELECT setseed(1.0 / {rows});"
            f"CREATE TABLE {table} AS SELECT id, ({VALUES[kind]}) AS value"
            f" FROM generate_series(1, {rows}) id"
        )

    def join(self, arguments):
        """Returns the rows. Of self.notices, self.notes are the methods of the left batches."""
        result = self.session.execute(
            "SET LOCAL client_min_messages = debug1;"
            f" SELECT * FROM gpujoin.similarity_join({arguments})"
        )
        self.notes = [note for note in result.notices if "similarity join:" in note]
        self.notices = result.notices
        return [(int(left), int(right), float(score)) for left, right, score in result.rows]

    def stock(self, kind, left, right, k, least):
        rows = self.session.rows(
            f"SELECT l.id, best.* FROM {left} l, LATERAL (SELECT * FROM"
            f" (SELECT r.id, {ORACLES[kind]} AS score FROM {right or left} r OFFSET 0) scored"
            f" WHERE score >= {least} AND score > 0 AND ({bool(right)} OR id <> l.id)"
            f" ORDER BY score DESC, id LIMIT {k}) best ORDER BY l.id, score DESC, best.id"
        )
        return [(int(left), int(right), float(score)) for left, right, score in rows]

    def assert_same(self, rows, stock, tolerance=0):
        self.assertGreater(len(stock), 20)
        self.assertEqual([row[:2] for row in rows], [row[:2] for row in stock])
        for row, wanted in zip(rows, stock, strict=True):
            self.assertAlmostEqual(row[2], wanted[2], delta=tolerance)

    def recall(self, rows, exact):
        worst = {left: score for left, _, score in exact}
        return sum(score >= worst[left] for left, _, score in rows) / len(exact)

    def check_against_stock(self, kind, rows):
        tolerance = 1e-6 if kind == "real[]" else 0
        self.create("few", kind, 40)
        self.create("many", kind, rows)
        for left, right, k, least in [("few", "many", 7, 0), ("few", None, 1000, 0.1)]:
            queries = f"'TABLE {left}', " + (f"'TABLE {right}'" if right else "NULL")
            found = self.join(f"{queries}, {k}, {least}")
            self.assertIn("method exact", self.notes[0])
            self.assert_same(found, self.stock(kind, left, right, k, least), tolerance)

        stock = {row[:2]: row[2] for row in self.stock(kind, "few", "many", rows, 0)}
        found = self.join("'TABLE few', 'TABLE many', 3, method => 'lsh', recall => 0.8")
        self.assert_same(found, [(*row[:2], stock[row[:2]]) for row in found], tolerance)

    def test_text_has_the_similarity_of_pg_trgm(self):
        self.need("pg_trgm")
        self.check_against_stock("text", 1000)

    def test_text_follows_the_encoding_and_locale_of_its_database(self):
        self.need("pg_trgm")
        databases = {
            "ENCODING utf8 LOCALE 'C'": "éÉßİЖж語🙂",
            "ENCODING sql_ascii LOCALE 'C'": "éÉ語",
            "ENCODING latin1 LOCALE 'C'": "éÉßÿ°",
            "ENCODING euc_jp LOCALE 'C'": "éЖж語本ｱ、",
        }
        if self.session.rows("SELECT FROM pg_collation WHERE collname = 'tr-x-icu'"):
            databases["LOCALE_PROVIDER icu ICU_LOCALE 'tr'"] = "İıΣσς\u0307Ⱥⱥ"
        for number, (options, letters) in enumerate(databases.items()):
            with self.subTest(options), self.server.connect() as admin:
                admin.execute(f"CREATE DATABASE words{number} TEMPLATE template0 {options}")
                self.session = self.connect(database=f"words{number}")
                draw = random.Random(number)
                words = ["".join(draw.choices(f"aAiI1 -{letters}", k=9)) for _ in range(60)]
                self.execute(
                    "CREATE EXTENSION gpujoin; CREATE EXTENSION pg_trgm; CREATE TABLE item"
                    f" (id, value) AS VALUES {', '.join(map(str, enumerate(words)))}"
                )
                stock = self.stock("text", "item", None, 100, 0)
                self.assert_same(self.join("'TABLE item', k => 100"), stock)

    def test_long_and_toasted_texts_have_it_too(self):
        self.need("pg_trgm")
        self.execute(
            "CREATE TABLE item AS SELECT id, (SELECT string_agg(md5(i::text) || 'É', ' ')"
            " FROM generate_series(id, id + id * id * id) i) || repeat('ab ', id % 2 * 9000)"
            " AS value FROM generate_series(1, 12) id"
        )
        self.assert_same(self.join("'TABLE item'"), self.stock("text", "item", None, 10, 0))

    def test_sets_of_any_size_may_repeat_zero_and_the_extremes(self):
        self.execute(
            "CREATE TABLE item AS SELECT id, ARRAY(SELECT (e * 7919 % 200 - 100) * 21474836"
            " FROM generate_series(id, 2 * id) e) || '{0, 0, -1, -2147483648, 2147483647}' AS value"
            " FROM unnest('{0, 1, 2, 3, 10, 100, 249, 250, 251, 1030}'::int[]) id"
        )
        self.assert_same(self.join("'TABLE item'"), self.stock("int[]", "item", None, 10, 0))

    def test_arrays_have_jaccard_similarity(self):
        self.check_against_stock("int[]", 300)
        self.check_against_stock("int8[]", 200)

    def test_vectors_have_cosine_similarity(self):
        self.check_against_stock("real[]", 300)

    def test_pgvector_is_read_like_an_array(self):
        self.need("vector")
        self.create("item", "real[]", 200)
        found = self.join("'SELECT id, value::vector FROM item', 'TABLE item'")
        self.assert_same(found, self.join("'TABLE item', 'TABLE item'"))

    def test_lsh_reaches_the_recall_in_any_order_and_in_batches(self):
        for kind in ("text", "real[]"):
            self.create("item", kind, 3000)
            arguments = "NULL, 5, 0.3, method => 'lsh'"
            exact = self.join("'TABLE item', NULL, 5, 0.3, method => 'exact'")
            found = self.join(f"'TABLE item', {arguments}")
            self.assertIn("method lsh", self.notes[0])
            self.assertGreaterEqual(self.recall(found, exact), 0.95)
            self.assertEqual(found, self.join(f"'TABLE item ORDER BY random()', {arguments}"))

            self.execute("SET gpujoin.work_mem = '400kB'; SET gpujoin.spill_memory = 0")
            self.assertEqual(self.join("'TABLE item', NULL, 5, 0.3, method => 'exact'"), exact)
            found = self.join(f"'TABLE item', {arguments}")
            self.assertIn(f"runs in {len(self.notes)} by", self.notices[0])
            self.assertGreaterEqual(self.recall(found, exact), 0.95)
            self.execute("RESET ALL")

    def test_rows_that_share_ids_have_one_order_in_memory_and_in_files(self):
        self.create("item", "int[]", 4000)
        call = "'SELECT id % 50, value FROM item ORDER BY random()', method => 'lsh', recall => 0.1"
        found = self.join(call)
        self.assertGreater(len(found), 30000)
        self.execute("SET gpujoin.spill_memory = 0; SET log_temp_files = 0")
        self.assertEqual(self.join(call), found)
        self.assertTrue(any("temporary file" in notice for notice in self.notices))

    def test_a_query_may_run_in_parallel(self):
        self.create("item", "text", 2000)
        found = self.join("'TABLE item'")
        self.execute(
            "SET max_parallel_workers_per_gather = 2; SET min_parallel_table_scan_size = 0;"
            "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
            "SET auto_explain.log_min_duration = 0; SET auto_explain.log_nested_statements = on"
        )
        self.assertEqual(self.join("'TABLE item'"), found)
        self.assertTrue(any('"Node Type": "Gather"' in notice for notice in self.notices))

    def create_random_sets(self, rows, size, universe):
        self.execute(
            f"CREATE TABLE item AS SELECT id, ARRAY(SELECT hashint4(id * {size} + e) % {universe}"
            f" FROM generate_series(1, {size}) e) FROM generate_series(1, {rows}) id"
        )

    def test_auto_compares_all_pairs_if_most_are_quickly_ruled_out(self):
        self.create_random_sets(8000, 20, 2000)
        self.join("'TABLE item', min_similarity => 0.5")
        self.assertIn("method exact, 0 tables", self.notes[0])
        self.join("'TABLE item'")
        self.assertIn("method lsh", self.notes[0])

    def test_auto_soon_gives_up_hashing_that_finds_too_little(self):
        self.create_random_sets(3000, 100, 500000)
        self.join("'TABLE item', recall => 0.9999")
        self.assertIn("method exact, 32 tables", self.notes[0])

    def test_the_seed_chooses_the_tables(self):
        self.create("item", "int[]", 3000)
        call = "'TABLE item', method => 'lsh', recall => 0.1, seed => "
        self.assertNotEqual(self.join(call + "1"), self.join(call + "2"))

    def test_identical_values_meet_in_a_hot_bucket(self):
        self.execute(
            "CREATE TABLE item AS SELECT id, ARRAY(SELECT generate_series(-60, 0)) || id / 2"
            " FROM generate_series(2, 4001) id"
        )
        found = self.join("'TABLE item', k => 1, method => 'lsh', recall => 0.01")
        self.assertEqual(found, [(left, left ^ 1, 1) for left in range(2, 4002)])

    def test_rare_matches_are_found_by_lsh_unasked(self):
        """The sample is likely to hold none of the 100 rows that have a neighbour."""
        self.execute(
            "CREATE TABLE item AS SELECT id, ARRAY(SELECT e + 20 * id - 16 * (id % 1000 = 0)::int"
            " FROM generate_series(1, 12) e) FROM generate_series(1, 50000) id"
        )
        found = self.join("'TABLE item', k => 1, min_similarity => 0.5")
        self.assertIn("method lsh", self.notes[0])
        self.assertGreaterEqual(len(found), 95)
        self.assertEqual({(abs(left - right), score) for left, right, score in found}, {(1, 0.5)})

    def test_a_recall_out_of_reach_is_reported(self):
        wide = "'SELECT 1, ARRAY(SELECT generate_series(1, 30000))'"
        narrow = "'SELECT i, ARRAY[i] FROM generate_series(1, 10) i'"
        self.join(f"{narrow}, {wide}, method => 'lsh'")
        self.assertIn("did not reach a recall of 0.95", self.notices[-1])

    def start_endless_join(self):
        client = self.connect()
        client.send(ENDLESS)
        comparing = "SELECT FROM gpujoin.activity WHERE phase = 'comparing'"
        wait_until(lambda: self.session.rows(comparing), "the comparisons to begin")
        return client

    def await_nothing_left(self):
        wait_until(lambda: not self.session.rows("TABLE gpujoin.activity"), "the join to end")
        wait_until(lambda: self.device("max(memory_used)") == 0, "its memory to be freed")

    def test_progress_is_shown_to_those_who_may_see_it_until_a_cancel(self):
        client = self.start_endless_join()
        shown = "SELECT pid, operation, method, rows_total, batches FROM gpujoin.activity"
        in_full = [(str(client.pid), "similarity join", "exact", "300000", "1")]
        self.assertEqual(self.session.rows(shown), in_full)
        self.execute("CREATE ROLE onlooker; SET ROLE onlooker")
        hidden = [(str(client.pid), "<insufficient privilege>", None, None, None)]
        self.assertEqual(self.session.rows(shown), hidden)
        self.execute("RESET ROLE; GRANT pg_read_all_stats TO onlooker; SET ROLE onlooker")
        self.assertEqual(self.session.rows(shown), in_full)
        client.cancel()
        with self.assert_raises("57014"):
            client.receive(timeout=60)
        self.await_nothing_left()

    def test_a_terminated_backend_leaves_nothing(self):
        client = self.start_endless_join()
        self.execute(f"SELECT pg_terminate_backend({client.pid})")
        self.await_nothing_left()

    def test_the_loss_of_the_service_is_an_error(self):
        client = self.start_endless_join()
        os.kill(self.device("max(service_pid)"), signal.SIGKILL)
        with self.assert_raises("58000"):
            client.receive(timeout=60)
