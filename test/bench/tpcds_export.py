"""Writes TPC-DS to the current folder: a CSV file for each table, and the texts as JSON.

It runs apart from the benchmark, because the extension needs another version of DuckDB.
"""

import json
import sys
from pathlib import Path

import duckdb

duckdb.load_extension(str(next(Path().glob("**/tpcds.duckdb_extension"))))
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute(f"CALL dsdgen(sf = {float(sys.argv[1])}, keys = true)")
tables = dict(duckdb.sql("SELECT table_name, sql FROM duckdb_tables()").fetchall())
for table in tables:
    duckdb.execute(f"COPY {table} TO '{table}.csv' (HEADER false)")
queries = dict(duckdb.sql("FROM tpcds_queries()").fetchall())
Path("texts.json").write_text(json.dumps({"tables": tables, "queries": queries}))
