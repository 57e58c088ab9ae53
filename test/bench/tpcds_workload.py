"""The TPC-DS workload: tables with primary keys, and query texts, all from DuckDB's extension."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import tools
from host import in_parallel
from query import Query

EXPORT = Path(__file__).parent / "tpcds_export.py"
PRIMARY_KEY = re.compile(r", (PRIMARY KEY\(.*?\))")


class Tpcds:
    name = "tpcds"
    bytes_per_scale = 3000 * 2**20
    must_offload = False
    # DuckDB divides integers in floating point, and so gives other answers.
    answer_from_duckdb = False

    def __init__(self, scale, query_numbers):
        self.scale = scale
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        tools.unpack(tools.prepare_tpcds(tools.THIS_PYTHON), self.folder)
        environment = os.environ | {"PYTHONPATH": str(self.folder)}
        command = [sys.executable, EXPORT, str(scale)]
        subprocess.run(command, cwd=self.folder, env=environment, check=True)
        texts = json.loads((self.folder / "texts.json").read_text())
        self.tables = texts["tables"]
        self.schema = PRIMARY_KEY.sub("", "".join(self.tables.values()))
        self.queries = [
            Query(f"Q{number}", texts["queries"][number], has_ties=True) for number in query_numbers
        ]

    def load_postgres(self, database):
        def load(table):
            database.copy(
                f"COPY {table} FROM STDIN (FORMAT csv)", ["cat", self.folder / f"{table}.csv"]
            )
            database.execute(f"ALTER TABLE {table} ADD {PRIMARY_KEY.search(self.tables[table])[1]}")

        database.execute(self.schema)
        in_parallel(load, self.tables)

    def load_duckdb(self, duckdb, _scratch):
        duckdb.execute(self.schema)
        for table in self.tables:
            duckdb.execute(f"COPY {table} FROM '{self.folder / table}.csv' (HEADER false)")
