"""Times gpujoin beside tuned stock PostgreSQL and DuckDB, and compares their answers."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import options as command_line
import parts
from cluster import Database, tuned_server
from duck import Duck
from harness import installation
from host import CORES
from measure import Bench
from pairs_workload import Pairs
from report import Report
from small_workload import Small
from spatial_workload import Spatial
from star_workload import Star
from tools import Tools
from tpcds_workload import Tpcds
from tpch_workload import Tpch


def choose_workloads(options, tools):
    scale = options.scale
    known = {
        Small: (),
        Star: (scale,),
        Tpch: (scale, tools, map(int, options.tpch_queries), not options.no_indexes),
        Pairs: (scale, options.pairs_queries),
        Spatial: (scale, options.spatial_queries),
        Tpcds: (scale, options.tpcds_queries),
    }
    return [kind(*arguments) for kind, arguments in known.items() if kind.name in options.workloads]


def describe(server, tools, report, options):
    with server.connect() as session:
        version = session.value("SHOW server_version")
    devices = ", ".join(name for name, _ in server.devices())
    report.results["setup"] = {
        "options": vars(options),
        "settings": dict(server.settings),
        "cores": CORES,
        "devices": devices,
        "postgresql": version,
        "duckdb": tools.duckdb.__version__,
    }
    report.say(
        f"Scale {options.scale:g}, {CORES} cores, {devices}, PostgreSQL {version}, "
        f"DuckDB {tools.duckdb.__version__}, data in {server.directory}. Times are in ms."
    )


def load(workload, server, tools, report, options):
    start = time.monotonic()
    database = Database(server, workload.name)
    duck = Duck(tools.duckdb, server.directory / f"{workload.name}.duckdb")

    def load_duckdb():
        if workload.load_duckdb:
            workload.load_duckdb(duck, server.directory)
        duck.execute("CHECKPOINT")

    with ThreadPoolExecutor(1) as pool:
        duckdb_loaded = pool.submit(load_duckdb)
        workload.load_postgres(database)
        database.settle()
        duckdb_loaded.result()
    report.say(
        f"\nLoaded {workload.name} in {time.monotonic() - start:.0f} s: "
        f"{sum(database.table_pages.values())} pages, "
        f"{database.all_visible_share():.1%} all-visible"
    )
    return Bench(workload, database, duck, report, options)


def chosen_parts(bench):
    return getattr(bench.options, f"{bench.workload.name}_parts")


def run_parts(bench, available):
    bench.report.run_parts(bench.workload.name, available, chosen_parts(bench), bench)


def run_on_cpu_device(server, benches):
    if any(kind != "cpu" for _, kind in server.devices()):
        server.restart({"gpujoin.device": "cpu"})
    for bench in benches:
        bench.database.prewarm()
        run_parts(bench, parts.ON_CPU_DEVICE)


def run_all(server, workloads, tools, report, options):
    benches = []
    for workload in workloads:
        with report.attempt(f"loading {workload.name}"):
            if isinstance(workload, Small):
                workload.run(server, report, options)
                continue
            benches.append(load(workload, server, tools, report, options))
            special = parts.ON_STAR | parts.ON_TPC | parts.ON_PAIRS
            run_parts(benches[-1], parts.ON_ANY_WORKLOAD | special)
    if options.command and benches:
        with report.attempt("the extra command"):
            environment = benches[0].database.environment()
            subprocess.run(options.command, shell=True, env=environment, check=True)
    for bench in benches:
        run_parts(bench, parts.CHANGING_STAR)
    if cpu_benches := [bench for bench in benches if "cpu" in chosen_parts(bench)]:
        with report.attempt("starting the CPU device"):
            run_on_cpu_device(server, cpu_benches)


def main():
    options = command_line.parse(__doc__)
    if options.installed:
        installation.use_installed()
    tools = Tools()
    report = Report(options.output)
    workloads = choose_workloads(options, tools)
    with tuned_server(workloads, options.device, dict(options.set)) as server:
        try:
            describe(server, tools, report, options)
            run_all(server, workloads, tools, report, options)
        finally:
            shutil.copy(server.log_path, options.output)
    report.say(f"\n{len(report.failures)} failed. Results and plans are in {options.output}")
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
