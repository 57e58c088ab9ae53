"""The measurements. Each takes a loaded workload and returns the rows of its table."""

import tempfile
from pathlib import Path

import memory
import pgbench
import plans
import sharing
from host import CORES

CLIENTS = (32, 200)
CHANGED_PAGE_STEP = 100
BUILD_SIDE_OVER_WORK_MEM = 10
MIN_WORK_MEM_KB = 1024


def measure_warm(bench, part, queries, **arguments):
    return bench.measure(part, queries, bench.options.repeats, **arguments)


def fill_cache(bench):
    with bench.session() as session:
        for query in bench.workload.queries:
            with bench.report.attempt(f"{bench.workload.name} filling the cache {query.name}"):
                bench.warm_up(session, query.sql)


def evict_all(bench, session):
    for table in bench.database.table_pages:
        session.execute(f"SELECT gpujoin.evict('{table}')")


def uncached(bench):
    repeats = bench.options.cold_repeats
    queries = bench.workload.queries
    return bench.measure("uncached", queries, repeats, warm_up=False, use_cache="off")


def host_memory(bench):
    query = bench.workload.queries[-1]
    with bench.session(use_cache="off") as session, bench.session("off") as monitor:
        # The CPU device's cache is host memory too.
        evict_all(bench, monitor)
        idle, peak = memory.sample(session, monitor, query.sql)
    return [{"query": query.name, "idle MiB": idle / 2**20, "peak MiB": peak / 2**20}]


def first(bench):
    return bench.measure(
        "first",
        bench.workload.queries,
        bench.options.cold_repeats,
        warm_up=False,
        before_run=lambda session: evict_all(bench, session),
    )


def warm(bench):
    if bench.options.prewarm:
        tables = bench.database.table_pages
        bench.database.execute_all(f"SELECT gpujoin.prewarm('{table}')" for table in tables)
    return measure_warm(bench, "warm", bench.workload.queries)


def forced(bench):
    return measure_warm(bench, "forced", bench.workload.queries, mode="force")


def resident_size(bench):
    with bench.session() as session:
        # Columns that other parts loaded must not count.
        evict_all(bench, session)
        fill_cache(bench)
        columns = session.rows(
            "SELECT coalesce(attname, 'all'), sum(pages_resident), sum(pages_total), "
            "sum(bytes) / nullif(sum(rows), 0) FROM gpujoin.cache "
            f"WHERE relation = '{bench.workload.fact_table}'::regclass "
            "GROUP BY ROLLUP (attname) ORDER BY attname"
        )
    if columns[-1][-1] is None:
        raise RuntimeError(f"no column of {bench.workload.fact_table} is resident")
    return [
        {"column": name, "resident": int(held), "pages": int(pages), "bytes/value": float(size)}
        for name, held, pages, size in columns
        if size is not None
    ]


def shapes(bench):
    return measure_warm(bench, "shapes", bench.workload.shapes)


def kinds(bench):
    return measure_warm(bench, "kinds", bench.workload.kinds)


def measure_rate(bench, query, unit, work):
    (row,) = measure_warm(bench, query.name, [query])
    return [row | {unit: work / row["gpujoin"] * 1000 if row["gpujoin"] else None}]


def nested_loop(bench):
    pairs = bench.workload.points**2
    return measure_rate(bench, bench.workload.nested_loop, "G pairs/s", pairs / 1e9)


def returning(bench):
    query = bench.workload.returning
    ((row_count, *_),), _ = bench.duck.timed_rows(query.sql)
    return measure_rate(bench, query, "M rows/s", row_count / 1e6)


def measure_clients(bench, count):
    command = [f"--client={count}", f"--jobs={min(CORES, count)}"]
    command.append(f"--time={bench.options.client_seconds}")
    with tempfile.TemporaryDirectory() as folder:
        # pgbench takes at most 128 scripts.
        scripts = [sql for query in bench.workload.queries for sql in query.variants(5)]
        for number, sql in enumerate(scripts):
            path = Path(folder) / f"{number}.sql"
            path.write_text(sql)
            command.append(f"--file={path}")
        environment = bench.database.environment()
        environment["PGOPTIONS"] = f"-c statement_timeout={bench.options.timeout}s"
        rate, latency = pgbench.measure(command, environment)
    return {"clients": count, "queries/s": rate, "mean ms": latency}


def clients(bench):
    fill_cache(bench)
    return [measure_clients(bench, count) for count in CLIENTS]


def shared(bench):
    fill_cache(bench)
    return sharing.measure(bench)


def changed(bench):
    fill_cache(bench)
    with bench.session("off") as session:
        # Writing a row's own value back changes its page and no answer.
        session.execute(
            "UPDATE lineorder SET lo_tax = lo_tax WHERE ctid = ANY (ARRAY("
            "SELECT format('(%s,1)', page)::tid FROM generate_series("
            f"0, {bench.database.table_pages['lineorder'] - 1}, {CHANGED_PAGE_STEP}) page))"
        )
    rows = measure_warm(bench, "changed", bench.workload.queries)
    if "cpu" in bench.options.star_parts:
        bench.database.vacuum()  # That part follows, to save restarting the server twice.
    return rows


def batches(bench):
    if not bench.workload.batched:
        return [{"skipped": "no chosen query loads the bigint tables"}]
    build_kb = bench.workload.batched_build_bytes // 1024
    limit_kb = max(MIN_WORK_MEM_KB, build_kb // BUILD_SIDE_OVER_WORK_MEM)

    def inspect(row, plan):
        row.update(plans.batching(plan))
        if row["peak kB"] > limit_kb:
            raise RuntimeError(f"a peak of {row['peak kB']} kB is above work_mem, {limit_kb} kB")

    queries = [bench.workload.batched]
    (row,) = measure_warm(bench, "batches", queries, inspect=inspect, work_mem=f"{limit_kb}kB")
    return [row | {"work_mem kB": limit_kb}]


def cpu(bench):
    return measure_warm(bench, "cpu", bench.workload.queries)


# Parts run in this order, whatever the order on the command line.
ON_ANY_WORKLOAD = {
    "uncached": uncached,
    "memory": host_memory,
    "first": first,
    "warm": warm,
    "size": resident_size,
}
ON_STAR = {
    "shapes": shapes,
    "kinds": kinds,
    "nested-loop": nested_loop,
    "returning": returning,
    "clients": clients,
    "sharing": shared,
}
ON_TPC = {"forced": forced}
ON_PAIRS = {"batches": batches}
CHANGING_STAR = {"changed": changed}
ON_CPU_DEVICE = {"cpu": cpu}
TPCH_NAMES = [*ON_ANY_WORKLOAD, *ON_TPC, *ON_CPU_DEVICE]
TPCDS_NAMES = ["uncached", "first", "warm", *ON_TPC, *ON_CPU_DEVICE]
SPATIAL_NAMES = ["uncached", "first", "warm", *ON_CPU_DEVICE]
PAIRS_NAMES = ["uncached", "first", "warm", *ON_PAIRS, *ON_CPU_DEVICE]
STAR_NAMES = [*ON_ANY_WORKLOAD, *ON_STAR, *CHANGING_STAR, *ON_CPU_DEVICE]
