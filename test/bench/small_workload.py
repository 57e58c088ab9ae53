"""The small workload: work that suits stock PostgreSQL, beside a server without the extension."""

import contextlib
import statistics
import time

import answers
import pgbench
import plans
from cluster import Database
from generation import named_texts, script
from harness.server import Server
from host import CORES

QUERIES = dict(named_texts("small/queries.sql"))
ALLOWED_FACTOR = 1.1
ALLOWED_EXTRA_US = 20
LEAST_PGBENCH_RATIO = 0.98
PGBENCH_SCALE = 10
PGBENCH_ROUNDS = 2  # For each of --repeats.
LEAST_PAIRS = 4
# Two backends differ by a few percent for as long as they live, so no pair of them decides.
CONNECTIONS = 4
PREWARM_ALL = (
    "SELECT gpujoin.prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace "
    "AND relkind IN ('r', 'p') AND NOT relispartition"
)
EVICT_ALL = "SELECT gpujoin.evict(relation) FROM gpujoin.cache GROUP BY relation"


def in_turns(pair, number):
    """Each side goes first in every other round."""
    return list(enumerate(pair))[:: 1 if number % 2 else -1]


def is_slower(stock_us, gpujoin_us):
    return gpujoin_us > ALLOWED_FACTOR * stock_us + ALLOWED_EXTRA_US


def load(server):
    database = Database(server, Small.name)
    database.execute(script("small/schema.sql"))
    database.execute("VACUUM ANALYZE")
    database.execute(script("small/changes.sql"))
    database.execute("VACUUM")
    database.execute("CHECKPOINT")
    return database


class Twins:
    """The same database on both servers. Every pair has stock first, and then gpujoin."""

    def __init__(self, servers, report, options):
        self.databases = [load(server) for server in servers]
        self.gpujoin = self.databases[1]
        self.report = report
        self.options = options

    @contextlib.contextmanager
    def sessions(self):
        with self.databases[0].connect() as stock, self.gpujoin.connect() as gpujoin:
            for session in (stock, gpujoin):
                session.execute(f"SET statement_timeout = '{self.options.timeout}s'")
            yield stock, gpujoin

    def evict_all(self):
        self.gpujoin.await_loads()  # One that is under way would leave the table resident.
        self.gpujoin.execute(EVICT_ALL)

    def rounds(self, share=1):
        deadline = time.monotonic() + self.options.patience * share
        number = 0
        while number < LEAST_PAIRS or time.monotonic() < deadline:
            yield number
            number += 1

    def run_pair(self, sessions, sql, number):
        results = {side: session.execute(sql) for side, session in in_turns(sessions, number)}
        answers.check(results[1].rows, results[0].rows, "ORDER BY" in sql, "stock")
        return results[0].seconds * 1e6, results[1].seconds * 1e6

    def first_runs(self, sql):
        for number in self.rounds():
            self.evict_all()
            with self.sessions() as sessions:
                yield self.run_pair(sessions, sql, number)

    def later_runs(self, sql):
        for _ in range(CONNECTIONS):
            with self.sessions() as sessions:
                self.run_pair(sessions, sql, 0)
                for number in self.rounds(1 / CONNECTIONS):
                    yield self.run_pair(sessions, sql, number)

    def compare(self, label, sql, runs):
        pairs = []
        # What looks slower is timed as long again, and judged on all its runs.
        for _ in range(2):
            pairs += runs(sql)
            stock = statistics.median(stock for stock, _ in pairs)
            gpujoin = stock + statistics.median(gpujoin - stock for stock, gpujoin in pairs)
            if not is_slower(stock, gpujoin):
                break
        with self.gpujoin.connect() as session:
            plan = self.report.plans[label] = plans.explain(session, sql, analyze=False)
        if is_slower(stock, gpujoin):
            self.report.fail(label, f"{gpujoin:.0f} us, but stock takes {stock:.0f} us")
        return {
            "stock us": stock,
            "gpujoin us": gpujoin,
            "/ stock": gpujoin / stock,
            "runs": len(pairs),
            "GpuJoins": len(plans.gpujoin_nodes(plan)),
            "flag": "SLOWER" if is_slower(stock, gpujoin) else None,
        }

    def measure(self, part, runs, prepare=None):
        rows = []
        for name in self.options.small_queries:
            label = f"small {part} {name}"
            with self.report.attempt(label):
                if prepare:
                    prepare()
                rows.append({"query": name} | self.compare(label, QUERIES[name], runs))
        return rows


def cold(twins):
    """The first statement of a new connection, with nothing resident."""
    return twins.measure("cold", twins.first_runs)


def repeated(twins):
    """Later statements, with only that resident which the query itself gets loaded."""
    return twins.measure("repeated", twins.later_runs, twins.evict_all)


def warm(twins):
    """Later statements with every table resident, which tempts the planner most."""
    twins.gpujoin.execute(PREWARM_ALL)
    return twins.measure("warm", twins.later_runs)


def transactions(twins):
    environments = [database.environment() for database in twins.databases]
    for environment in environments:
        pgbench.run(["--initialize", f"--scale={PGBENCH_SCALE}"], environment)
    clients = max(1, CORES // 4)
    rows = []
    for name in ("select-only", "tpcb-like"):
        arguments = [f"--builtin={name}", f"--client={clients}", f"--jobs={clients}", "--time=1"]
        rates = [[], []]
        for number in range(PGBENCH_ROUNDS * twins.options.repeats):
            for side, environment in in_turns(environments, number):
                rates[side].append(pgbench.measure(arguments, environment)[0])
        ratios = sorted(gpujoin / stock for stock, gpujoin in zip(*rates, strict=True))
        ratio = statistics.median(ratios)
        if ratio < LEAST_PGBENCH_RATIO:
            twins.report.fail(f"small pgbench {name}", f"{1 - ratio:.1%} fewer transactions")
        rows.append(
            {
                "script": name,
                "clients": clients,
                "stock tps": statistics.median(rates[0]),
                "gpujoin tps": statistics.median(rates[1]),
                "change %": 100 * (ratio - 1),
                "worst round %": 100 * (ratios[0] - 1),
                "best round %": 100 * (ratios[-1] - 1),
            }
        )
    return rows


PARTS = {"cold": cold, "repeated": repeated, "warm": warm, "pgbench": transactions}


class Small:
    """Its tables have one size at every scale."""

    name = "small"
    scale = 1
    bytes_per_scale = 500 * 2**20

    def run(self, server, report, options):
        settings = {name: value for name, value in server.settings.items() if "gpujoin" not in name}
        with Server(settings | {"shared_preload_libraries": None}) as stock_server:
            twins = Twins([stock_server, server], report, options)
            report.run_parts(self.name, PARTS, options.small_parts, twins)
