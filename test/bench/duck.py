"""DuckDB on its own tables: the second baseline, and the reference for every variant's answer."""

import time

from host import CORES, in_parallel


class Duck:
    def __init__(self, module, path):
        self.connection = module.connect(str(path), config={"threads": CORES})
        self.execute("SET enable_progress_bar = false")

    def execute(self, sql):
        self.connection.execute(sql)

    def execute_all(self, statements):
        in_parallel(lambda sql: self.connection.cursor().execute(sql).close(), statements)

    def timed_rows(self, sql):
        start = time.perf_counter()
        rows = self.connection.execute(sql).fetchall()
        return rows, (time.perf_counter() - start) * 1000
