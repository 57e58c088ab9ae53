"""The star workload: the schema and 13 queries of star/, and further queries on its tables."""

import math
import re
from functools import partial

from generation import MIX_FUNCTION, match_postgres_arithmetic, named_texts, row_ranges, script
from query import Query

SSB_NAMES = [
    f"{flight}.{number}"
    for flight, count in {1: 3, 2: 3, 3: 4, 4: 3}.items()
    for number in range(1, count + 1)
]
FACT_ROWS_PER_SCALE = 6_000_000
# Each pattern captures a prefix and a number, which rotates through (first, count).
CONSTANTS = {
    r"(REGION-)(\d+)": (0, 5),
    r"(NATION-)(\d+)": (0, 25),
    r"(CITY-)(\d+)": (0, 250),
    r"(MFGR#)(\d)": (1, 5),
    r"(d_year = |d_yearmonthnum (?:=|<>) )(\d{4})": (1992, 6),
}


def rotate(steps, first, count, match):
    return f"{match[1]}{first + (int(match[2]) - first + steps) % count}"


def vary(sql, number):
    for pattern, (first, count) in CONSTANTS.items():
        sql = re.sub(pattern, partial(rotate, number, first, count), sql)
    return sql


def named_queries(name):
    return [Query(query_name, sql, vary) for query_name, sql in named_texts(name)]


class Star:
    name = "star"
    fact_table = "lineorder"
    bytes_per_scale = 750 * 2**20
    must_offload = True
    answer_from_duckdb = True

    def __init__(self, scale):
        self.scale = scale
        self.fact_rows = round(FACT_ROWS_PER_SCALE * scale)
        # The schema takes whole scales only; a fraction shortens the fact table.
        self.whole_scale = math.ceil(scale)
        self.points = min(100_000, math.ceil(10_000 * scale))
        texts = re.findall(r"^SELECT .+", script("star/queries.sql"), re.MULTILINE)
        self.queries = [Query(*pair, vary) for pair in zip(SSB_NAMES, texts, strict=True)]
        self.shapes = named_queries("star/shapes.sql")
        self.kinds = named_queries("star/kinds.sql")
        self.nested_loop = Query(
            "nested-loop",
            "SELECT count(*) FROM points a JOIN points b ON a.x + b.x < a.y - b.y",
            equivalent_sql="SELECT count(*) FROM points a JOIN points b ON b.x + b.y < a.y - a.x",
        )
        # A sixth of the fact rows. Unlike OFFSET 0, an offset that the planner cannot see
        # keeps the parent out of parallel workers.
        self.returning = Query(
            "returning",
            "SELECT count(*), sum(lo_revenue), max(lo_custkey), max(d_year) FROM ("
            "SELECT lo_revenue, lo_custkey, d_year FROM lineorder "
            "JOIN dates ON lo_orderdate = d_datekey WHERE d_day < 401 OFFSET (SELECT 0)) joined",
        )

    def schema(self):
        promotions = 100_000 * self.whole_scale
        inner_sides = script("star/kinds_schema.sql", promotions=promotions, points=self.points)
        return script("star/schema.sql", sf=self.whole_scale) + inner_sides

    def fact_inserts(self):
        for first, last in row_ranges(self.fact_rows):
            yield script("star/fact.sql", sf=self.whole_scale, first=first, last=last)

    def load_postgres(self, database):
        database.execute(MIX_FUNCTION + self.schema())
        database.execute_all(self.fact_inserts())

    def load_duckdb(self, duckdb, _scratch):
        match_postgres_arithmetic(duckdb)
        duckdb.execute(self.schema())
        # generate_series runs on one thread, so the ranges go side by side here too.
        duckdb.execute_all(self.fact_inserts())
