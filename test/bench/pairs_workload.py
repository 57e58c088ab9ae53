"""The pairs workload: joins of two fact tables of about the same size, one for each kind of key."""

from generation import MIX_FUNCTION, match_postgres_arithmetic
from host import in_parallel
from pairs_tables import NUMBERS, STRINGS
from query import Query

REFERENCE = "bigint"
# Each query's pair of tables, probe key and build key.
JOINS = {
    REFERENCE: (NUMBERS, "bigint_key", "bigint_key"),
    "uuid": (STRINGS, "uuid_key", "uuid_key"),
    "text": (STRINGS, "text_key", "text_key"),
    "zipf-probe": (NUMBERS, "zipf_key", "bigint_key"),
    "zipf-build": (NUMBERS, "bigint_key", "zipf_key"),
}
BUILT_ROW_BYTES = 12  # A bigint key and an int payload.


def join_query(name):
    pair, probe_key, build_key = JOINS[name]
    return Query(
        name,
        f"SELECT count(*), sum(p.payload), sum(b.payload) FROM {pair.probe_table} p "
        f"JOIN {pair.build_table} b ON p.{probe_key} = b.{build_key}",
        built_alias="b",
        relative_to=REFERENCE if "zipf_key" in (probe_key, build_key) else None,
    )


class Pairs:
    name = "pairs"
    must_offload = True
    answer_from_duckdb = True

    def __init__(self, scale, query_names):
        self.scale = scale
        chosen = [name for name in JOINS if name in query_names]
        self.queries = [join_query(name) for name in chosen]
        self.pairs = list(dict.fromkeys(JOINS[name][0] for name in chosen))
        self.bytes_per_scale = sum(pair.bytes_per_scale for pair in self.pairs)
        self.batched = join_query(REFERENCE) if NUMBERS in self.pairs else None
        self.batched_build_bytes = NUMBERS.key_count(scale) * BUILT_ROW_BYTES

    def selects(self):
        """Returns (table, SELECT) for every range of rows."""
        numbered = [
            (number / len(selects), table, select)
            for pair in self.pairs
            for table, selects in pair.selects(self.scale).items()
            for number, select in enumerate(selects)
        ]
        # The tables take turns, because only one backend at a time can extend a table.
        return [(table, select) for _, table, select in sorted(numbered)]

    def schema(self):
        return "".join(
            f"CREATE TABLE {table} AS {select} LIMIT 0;"
            for table, select in dict(self.selects()).items()
        )

    def load_postgres(self, database):
        database.execute(MIX_FUNCTION + self.schema())
        in_parallel(lambda job: database.copy_selected(*job), self.selects())

    def load_duckdb(self, duckdb, _scratch):
        match_postgres_arithmetic(duckdb)
        duckdb.execute(self.schema())
        duckdb.execute_all(f"INSERT INTO {table} {select}" for table, select in self.selects())
