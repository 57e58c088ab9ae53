"""Shows one star query's plan, and its time with and without gpujoin, on a throw-away server."""

import sys

from cluster import Database, tuned_server
from star_workload import Star

SCALE = 1
RUNS = 3


def timed_runs(session, mode, sql):
    session.execute(f"SET gpujoin.mode = {mode}")
    return [session.execute(sql) for _ in range(RUNS)]


def best_ms(results):
    return min(result.seconds for result in results) * 1000


def main():
    star = Star(SCALE)
    sql = next(query.sql for query in star.queries if query.name == "2.1")
    with tuned_server([star], device="auto", overrides={}) as server:
        print(f"Generating a star schema of {star.fact_rows:,} fact rows...", flush=True)
        database = Database(server, star.name)
        star.load_postgres(database)
        database.settle()
        with database.connect() as session:
            stock = timed_runs(session, "off", sql)
            offloaded = timed_runs(session, "auto", sql)
            plan = session.rows(f"EXPLAIN (ANALYZE, COSTS off) {sql}")
        devices = ", ".join(name for name, _ in server.devices())

    print(f"\n{sql}\n", *(line for (line,) in plan), sep="\n")
    print(f"\nDevice: {devices}")
    for label, results in {
        "Without gpujoin": stock,
        "With gpujoin, first run": offloaded[:1],
        "With gpujoin, columns resident": offloaded[1:],
    }.items():
        speedup = best_ms(stock) / best_ms(results)
        print(f"{label:<31}{best_ms(results):8.1f} ms {speedup:7.1f}x")
    if any(result.rows != stock[0].rows for result in offloaded):
        sys.exit("The answers differ.")
    print(f"Both give the same {len(stock[0].rows)} rows.")


if __name__ == "__main__":
    main()
