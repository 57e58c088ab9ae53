"""The TPC-H workload: data from tpchgen-cli, and query texts from the prepared tools."""

import datetime
import math
import re
import shutil
import subprocess
from functools import partial

from generation import script
from host import in_parallel
from query import Query

SCHEMA = script("tpch/schema.sql")
INDEXES = re.findall(r"^CREATE .+", script("tpch/indexes.sql"), re.MULTILINE)
# Largest first, so that the small tables fill the gaps at the end of the load.
PRIMARY_KEYS = {
    "lineitem": "l_orderkey, l_linenumber",
    "orders": "o_orderkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "part": "p_partkey",
    "customer": "c_custkey",
    "supplier": "s_suppkey",
    "nation": "n_nationkey",
    "region": "r_regionkey",
}
# Each part pays a second for the generator's start, so parts are few: about 4M rows each.
PARTS_PER_SCALE = {"lineitem": 1.6, "orders": 0.4, "partsupp": 0.3}
ROTATING_WORDS = [
    ["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"],
    ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"],
]


def vary_literal(number, match):
    text = match[1]
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return f"'{datetime.date.fromisoformat(text) + datetime.timedelta(days=number)}'"
    for words in ROTATING_WORDS:
        if text in words:
            return f"'{words[(words.index(text) + number) % len(words)]}'"
    return match[0]


def vary(sql, number):
    return re.sub(r"'([^']*)'", partial(vary_literal, number), sql)


class Tpch:
    name = "tpch"
    fact_table = "lineitem"
    must_offload = False
    answer_from_duckdb = True

    def __init__(self, scale, tools, query_numbers, indexed):
        self.scale = scale
        self.generator = tools.tpchgen
        self.indexed = indexed
        self.bytes_per_scale = (1850 if indexed else 1400) * 2**20
        self.queries = [self.query(number, tools.tpch_queries[number]) for number in query_numbers]

    def query(self, number, sql):
        if number == 11:
            # The specification divides this fraction by the scale.
            sql = sql.replace("0.0001000000", f"{0.0001 / self.scale:.10f}")
        return Query(f"Q{number}", sql, vary, has_ties=number == 11)

    def generate(self, output_format, *arguments):
        return [self.generator, output_format, "--quiet", "-s", str(self.scale), *arguments]

    def copy_part(self, database, table, part, parts):
        selection = ["--tables", table, "--parts", str(parts), "--part", str(part)]
        command = self.generate("csv", "--stdout", "--num-threads", "1", *selection)
        database.copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)", command)

    def load_postgres(self, database):
        database.execute(SCHEMA)
        jobs = []
        for table in PRIMARY_KEYS:
            parts = max(1, math.ceil(PARTS_PER_SCALE.get(table, 0) * self.scale))
            jobs += [(table, part, parts) for part in range(1, parts + 1)]
        in_parallel(lambda job: self.copy_part(database, *job), jobs)
        if self.indexed:
            database.execute_all(
                f"ALTER TABLE {table} ADD PRIMARY KEY ({columns})"
                for table, columns in PRIMARY_KEYS.items()
            )
            database.execute_all(INDEXES)

    def load_duckdb(self, duckdb, scratch):
        folder = scratch / "parquet"
        subprocess.run(self.generate("parquet", "--output-dir", folder), check=True)
        duckdb.execute(SCHEMA)
        for table in PRIMARY_KEYS:
            duckdb.execute(f"INSERT INTO {table} FROM '{folder / table}.parquet'")
        shutil.rmtree(folder)
