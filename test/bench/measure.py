"""Times a workload's queries on stock PostgreSQL, DuckDB and gpujoin, and checks every answer."""

import statistics
from contextlib import contextmanager

import answers
import plans
from harness.session import SqlError
from report import geometric_means

MOST_WARM_UPS = 4
QUERY_CANCELED = "57014"


def timed_rows(session, sql):
    result = session.execute(sql)
    return result.rows, result.seconds * 1000


def ratio(baseline_ms, gpujoin_ms):
    return baseline_ms / gpujoin_ms if baseline_ms and gpujoin_ms else None


def ignore(*_):
    pass


class Bench:
    """One loaded workload. Baselines are measured once and shared by all parts."""

    def __init__(self, workload, database, duck, report, options):
        self.workload = workload
        self.database = database
        self.duck = duck
        self.report = report
        self.options = options
        self.baselines = {}
        self.expected = {"duckdb": {}, "stock": {}}

    @contextmanager
    def session(self, mode=None, **settings):
        with self.database.connect() as session:
            # Only a warm-up may start a load, so that none runs behind a measurement.
            defaults = {"mode": mode or self.options.mode, "load_after": 0}
            for name, value in (defaults | settings).items():
                session.execute(f"SET gpujoin.{name} = '{value}'")
            session.execute(f"SET statement_timeout = '{self.options.timeout}s'")
            yield session

    def median_ms(self, label, run, variants):
        """Runs the variants until they, or the time allowed for repeats, run out."""
        times = self.report.results["runs_ms"][label] = []
        for sql in variants:
            times.append(run(sql))
            if sum(times) > self.options.patience * 1000:
                break
        return statistics.median(times)

    def run_duckdb(self, sql, equivalent_sql=None):
        rows, ms = self.duck.timed_rows(equivalent_sql or sql)
        if self.workload.answer_from_duckdb:
            self.expected["duckdb"][sql] = rows
        return ms

    def check(self, query, sql, rows):
        if self.workload.answer_from_duckdb and sql not in self.expected["duckdb"]:
            self.run_duckdb(sql, query.equivalent_sql)
        for engine, known in self.expected.items():
            if sql in known:
                answers.check(rows, known[sql], query.ordered, engine)

    def time_duckdb(self, label, query):
        self.run_duckdb(query.sql)  # Reads the columns in.
        return self.median_ms(label, self.run_duckdb, query.variants(self.options.repeats))

    def time_stock(self, label, query):
        with self.session("off") as session:

            def run(sql):
                rows, ms = timed_rows(session, sql)
                self.check(query, sql, rows)
                self.expected["stock"][sql] = rows
                return ms

            self.report.plans[label] = plans.explain(session, query.sql, analyze=False)
            try:
                return self.median_ms(label, run, query.variants(self.options.stock_repeats))
            except SqlError as error:
                if error.sqlstate != QUERY_CANCELED or self.workload.answer_from_duckdb:
                    raise
            # It has no time then, but its answer is still needed, and comes sooner this way.
            session.execute("SET enable_nestloop = off; SET statement_timeout = 0")
            run(query.sql)
            return None

    def baseline(self, query):
        if query.name not in self.baselines:
            times = self.baselines[query.name] = {"stock": None, "duckdb": None}
            timers = {}
            if self.workload.load_duckdb and not query.equivalent_sql:
                timers["duckdb"] = self.time_duckdb
            if self.options.stock_repeats and not query.equivalent_sql:
                timers["stock"] = self.time_stock
            for engine, timer in timers.items():
                label = f"{self.workload.name} {engine} {query.name}"
                with self.report.attempt(label):
                    times[engine] = timer(label, query)
        return self.baselines[query.name]

    def warm_up(self, session, sql):
        """Repeats a query, as a user would, until background loads no longer change its plan."""
        session.execute("SET gpujoin.load_after = 1")
        for _ in range(MOST_WARM_UPS):
            before = plans.shape(plans.explain(session, sql, analyze=True))
            plans.explain(session, sql, analyze=False)  # Starts the loads.
            self.database.await_loads()
            if plans.shape(plans.explain(session, sql, analyze=False)) == before:
                break
        session.execute("SET gpujoin.load_after = 0")

    def time_gpujoin(self, label, query, session, row, repeats, warm_up, before_run):
        """Fills row as it goes, so that a failure keeps what was measured before it."""
        if warm_up:
            self.warm_up(session, query.sql)
        plan = self.report.plans[label] = plans.explain(session, query.sql, analyze=False)
        if self.workload.must_offload:
            plans.require_gpujoin(plan)  # Otherwise the runs would only time stock again.
        timed_variants = []

        def run(sql):
            before_run(session)
            rows, ms = timed_rows(session, sql)
            self.check(query, sql, rows)
            timed_variants.append(sql)
            return ms

        def analyze(sql):
            before_run(session)
            plan = self.report.plans[label] = plans.explain(session, sql, analyze=True)
            if self.workload.must_offload:
                plans.require_offloaded(plan)
            return plan

        if warm_up and self.workload.must_offload:
            analyze(query.sql)  # A fallback can take minutes, so it is not repeated.
        row["gpujoin"] = self.median_ms(label, run, query.variants(repeats))
        # Other constants can give another plan, so each variant that must be offloaded is checked.
        checked = timed_variants if self.workload.must_offload else timed_variants[:1]
        for sql in reversed(dict.fromkeys(checked)):
            plan = analyze(sql)
            if query.built_alias:
                plans.require_built(plan, query.built_alias)
        if not any(query.sql in known for known in self.expected.values()):
            raise RuntimeError("no other engine gave an answer to compare with")
        if not self.workload.must_offload:
            row["offloaded"] = plans.extent(plan)
        row.update(plans.breakdown(plan))
        return plan

    def measure(
        self, part, queries, repeats, warm_up=True, before_run=ignore, inspect=ignore, **settings
    ):
        """Returns a row for each query, and their geometric means if there are several.

        inspect(row, plan) may add columns from the analyzed plan, and raises to fail the row.
        """
        rows = []
        passed_ms = {}
        for query in queries:
            baseline = self.baseline(query)
            row = {"query": query.name, "gpujoin": None, **baseline}
            row |= {"x stock": None, "x duckdb": None}
            row |= {f"/ {other.relative_to}": None for other in queries if other.relative_to}
            label = f"{self.workload.name} {part} {query.name}"
            with self.report.attempt(label), self.session(**settings) as session:
                plan = self.time_gpujoin(label, query, session, row, repeats, warm_up, before_run)
                inspect(row, plan)
                # A wrong or fallen-back run earns no ratio.
                row |= {f"x {name}": ratio(ms, row["gpujoin"]) for name, ms in baseline.items()}
                passed_ms[query.name] = row["gpujoin"]
                if query.relative_to in passed_ms:
                    row[f"/ {query.relative_to}"] = row["gpujoin"] / passed_ms[query.relative_to]
            rows.append(row)
        return rows + [geometric_means(rows)] if len(rows) > 1 else rows
