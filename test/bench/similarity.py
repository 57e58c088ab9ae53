"""Times gpujoin.similarity_join, feed included, and measures its recall beside its peers."""

import argparse
import csv
import json
import lzma
import os
import tempfile
import time

from cluster import MIB, Database, tuned_settings
from harness import installation
from harness.server import GpuJoinServer
from host import CORES, in_parallel
from memory import SAMPLE_INTERVAL_S, read_process_file
from options import add_list, number_above
from tools import prepare_similarity

K = 10
SAMPLE_ROWS = 1000
PEER_ROWS = 100
PIXELS = 28 * 28
# Groups of 11 sets share 24 elements. Each has 1 to 12 of its own, so Jaccard is 0.5 to 0.92.
PLANTED_SETS = """
    CREATE TABLE {table} AS SELECT i AS id, ARRAY(
        SELECT hashint8(CASE WHEN e <= 24 THEN i % {groups} ELSE -i END * 64::int8 + e) & 1048575
        FROM generate_series(1, 25 + (hashint4(i) & 65535) % 12) e) AS value
    FROM generate_series(1, {rows}) i
"""


def prepared(name):
    return lzma.decompress((prepare_similarity() / f"{name}.xz").read_bytes())


def load(database, table, kind, values):
    with tempfile.NamedTemporaryFile("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(enumerate(values))
        file.flush()
        database.execute(f"CREATE TABLE {table} (id int, value {kind})")
        database.execute(f"ALTER TABLE {table} ALTER value SET STORAGE PLAIN")
        database.copy(f"COPY {table} FROM STDIN (FORMAT csv, ENCODING utf8)", ["cat", file.name])
    database.execute(f"VACUUM ANALYZE {table}")


def images(name):
    pixels = prepared(name)
    for first in range(0, len(pixels), PIXELS):
        yield "{" + ",".join(map(str, pixels[first : first + PIXELS])) + "}"


def timed(action, *arguments):
    start = time.monotonic()
    action(*arguments)
    return time.monotonic() - start


def processor_seconds(pid):
    user, system = read_process_file(pid, "stat").rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def watch(session, monitor, sql):
    """Runs sql. Returns its result, and a line on its time and the device's memory."""
    service = monitor.value("SELECT max(service_pid) FROM gpujoin.devices")
    peak, start, served = 0, time.monotonic(), processor_seconds(service)
    session.send(sql)
    while session.is_busy():
        peak = max(peak, int(monitor.value("SELECT max(memory_used) FROM gpujoin.devices")))
        time.sleep(SAMPLE_INTERVAL_S)
    seconds = time.monotonic() - start
    return session.receive(), (
        f"{seconds:7.2f} s; processor: backend {processor_seconds(session.pid):.2f} s,"
        f" service {processor_seconds(service) - served:.2f} s; device {peak / MIB:.0f} MiB"
    )


class Case:
    """One join. Its sample is drawn apart from the one that the join checks itself on."""

    def __init__(self, database, options, left, right=None, least=0):
        self.database, self.options = database, options
        self.left, self.right, self.least = left, right, least
        self.rows = int(database.execute(f"SELECT count(*) FROM {left}")[0][0])
        print(f"\n{left}: {self.rows:,} rows", flush=True)
        database.execute(
            "DROP TABLE IF EXISTS sample, truth; CREATE TABLE sample AS"
            f" SELECT * FROM {left} ORDER BY md5(id::text) LIMIT {SAMPLE_ROWS}"
        )
        database.execute(self.truth())

    def call(self, left, right, arguments):
        right = f"'TABLE {right}'" if right else "NULL"
        return (
            f"gpujoin.similarity_join('TABLE {left}', {right},"
            f" min_similarity => {self.least}, {arguments})"
        )

    def truth(self):
        call = self.call("sample", self.right or self.left, f"k => {K + 1}, method => 'exact'")
        return f"""
            CREATE TABLE truth AS SELECT left_id, count(*) AS wanted, min(similarity) AS worst
            FROM (SELECT *, row_number() OVER (PARTITION BY left_id ORDER BY similarity DESC) AS n
                  FROM {call} WHERE {bool(self.right)} OR left_id <> right_id) ranked
            WHERE n <= {K} GROUP BY left_id"""

    def recall(self, table, tolerance=0):
        [[share]] = self.database.execute(
            f"SELECT count(*) / (SELECT sum(wanted) FROM truth) FROM {table}"
            f" JOIN truth USING (left_id) WHERE similarity >= worst - {tolerance}"
        )
        return float(share)

    def measure(self, method, recall):
        call = self.call(
            self.left, self.right, f"k => {K}, method => '{method}', recall => {recall}"
        )
        with self.database.connect() as session, self.database.connect() as monitor:
            session.execute("SET gpujoin.mode = off; SET client_min_messages = debug1")
            result, cost = watch(
                session,
                monitor,
                f"CREATE TABLE found AS SELECT * FROM {call}"
                " WHERE left_id IN (SELECT left_id FROM truth)",
            )
        how = [notice.partition(": ")[2] for notice in result.notices if "join: " in notice][-1]
        print(
            f"  {method:<5} asked {recall:<5} got {self.recall('found'):.3f} in {cost} ({how})",
            flush=True,
        )
        self.database.execute("DROP TABLE found")

    def run(self):
        for method in self.options.methods:
            for recall in self.options.recalls if method == "lsh" else [0.95]:
                self.measure(method, recall)
        return self

    def time_exact(self):
        """Scales up a run with so many left rows that its feed is the lesser part."""

        def seconds_for(rows):
            call = self.call(f"{self.left} LIMIT {rows}", self.left, "method => 'exact'")
            return timed(self.database.execute, f"SELECT count(*) FROM {call}")

        feed = seconds_for(1)
        rows = SAMPLE_ROWS
        while (seconds := seconds_for(rows)) < max(3 * feed, 1) and rows < self.rows:
            rows = min(4 * rows, self.rows)
        seconds = feed + (seconds - feed) * self.rows / rows
        print(f"  exact, scaled from {rows:,} rows: {seconds:.0f} s; feed {feed:.2f} s", flush=True)

    def time_trigrams(self):
        forms = {
            "gist (value gist_trgm_ops(siglen = 256))": "ORDER BY r.value <-> l.value",
            "gin (value gin_trgm_ops)": "AND r.value % l.value ORDER BY r.value <-> l.value",
        }
        self.database.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        for index, clause in forms.items():
            build = timed(self.database.execute, f"CREATE INDEX peer ON {self.left} USING {index}")
            queries = [
                f"SET pg_trgm.similarity_threshold = {self.least}; SELECT count(*)"
                f" FROM (TABLE sample LIMIT {PEER_ROWS} OFFSET {PEER_ROWS * core % SAMPLE_ROWS}) l,"
                f" LATERAL (SELECT FROM {self.left} r WHERE r.id <> l.id {clause} LIMIT {K}) near"
                for core in range(CORES)
            ]
            search = timed(in_parallel, self.database.execute, queries)
            seconds = build + search * self.rows / (PEER_ROWS * CORES)
            print(f"  pg_trgm {index}, scaled from {PEER_ROWS * CORES} rows: {seconds:.0f} s")
            self.database.execute("DROP INDEX peer")

    def time_hnsw(self):
        execute = self.database.execute
        if not execute("SELECT FROM pg_available_extensions WHERE name = 'vector'"):
            print("  pgvector is not installed")
            return
        execute(
            f"CREATE EXTENSION vector; CREATE TABLE stored (id int, value vector({PIXELS}));"
            f"ALTER TABLE stored ALTER value SET STORAGE PLAIN;"
            f"INSERT INTO stored TABLE {self.right};"
            f"ALTER TABLE stored SET (parallel_workers = {CORES - 1})"
        )
        build = timed(execute, "CREATE INDEX ON stored USING hnsw (value vector_cosine_ops)")
        execute("CREATE UNLOGGED TABLE near (left_id int, similarity float8)")
        queries = [
            f"INSERT INTO near SELECT l.id, 1 - distance FROM {self.left} l, LATERAL"
            " (SELECT r.value <=> l.value::vector AS distance FROM stored r"
            f" ORDER BY 1 LIMIT {K}) best WHERE l.id % {CORES} = {core}"
            for core in range(CORES)
        ]
        search = timed(in_parallel, execute, queries)
        print(f"  HNSW got {self.recall('near', 1e-6):.3f} in {build:.1f} + {search:.1f} s")


def run_text(database, options, table):
    load(database, table, "text", json.loads(prepared(table)))
    case = Case(database, options, table, least=options.text_similarity).run()
    if not options.no_peers:
        case.time_trigrams()


def run_words(database, options):
    run_text(database, options, "words")


def run_names(database, options):
    run_text(database, options, "names")


def run_images(database, options):
    load(database, "images", "real[]", images("t10k"))
    load(database, "known_images", "real[]", images("train"))
    case = Case(database, options, "images", "known_images").run()
    if not options.no_peers:
        case.time_hnsw()


def run_sets(database, options):
    for rows in options.set_rows:
        table = f"sets_{rows}"
        database.execute(PLANTED_SETS.format(table=table, rows=rows, groups=rows // (K + 1)))
        database.execute(f"VACUUM {table}")
        Case(database, options, table, least=0.5).run().time_exact()


CASES = {"words": run_words, "names": run_names, "images": run_images, "sets": run_sets}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add_list(parser, "--cases", list(CASES), "all")
    add_list(parser, "--methods", ["auto", "lsh", "exact"], "auto,lsh")
    add("--recalls", type=float, nargs="+", default=[0.8, 0.9, 0.95, 0.99], help="asked of lsh")
    add("--set-rows", type=number_above(SAMPLE_ROWS, int), nargs="+", default=[10**6, 10**7])
    add("--text-similarity", type=float, default=0.3, help="min_similarity for words and names")
    add("--no-peers", action="store_true", help="leave out pg_trgm and pgvector")
    add("--device", choices=["auto", "cuda", "cpu"], default="auto", help="gpujoin.device")
    add("--installed", action="store_true", help="use the PostgreSQL and gpujoin on PATH")
    options = parser.parse_args()
    if options.installed:
        installation.use_installed()
    settings = tuned_settings(2**31) | {"gpujoin.work_mem": "16GB", "gpujoin.spill_memory": "4GB"}
    with GpuJoinServer(settings, options.device) as server:
        print(f"{CORES} cores, {', '.join(name for name, _ in server.devices())}")
        database = Database(server, "similarity")
        for name in options.cases:
            CASES[name](database, options)


if __name__ == "__main__":
    main()
