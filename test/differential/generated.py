"""Runs generated queries with gpujoin off and forced, and compares the answers."""

import random
from collections import Counter

from harness.session import SqlError

from . import compare, offload
from .random_queries import random_query
from .random_tables import random_schema
from .watched_server import watched_server

DEFAULT_SEED = 1
DEFAULT_QUERIES = 2000
QUERIES_PER_SCHEMA = 50
MAX_FAILURES = 5

# The least share of the queries returning rows that must be offloaded, in percent.
MINIMUM_OFFLOADED = 90
# And that must run in batches.
MINIMUM_BATCHED = 20

SETTINGS = {
    "result_buffer": ("DEFAULT", "'8kB'"),
    "work_mem": ("DEFAULT", "DEFAULT", "DEFAULT", "'64kB'", "'64kB'", "'96kB'"),
    "spill_memory": ("DEFAULT", "'2MB'", "0"),
    "radix_rows": ("DEFAULT", "1"),
}


def run(tally, patterns):
    if not patterns:
        run_queries(tally, DEFAULT_SEED, range(DEFAULT_QUERIES), MINIMUM_OFFLOADED, MINIMUM_BATCHED)


def run_queries(tally, seed, numbers, minimum_offloaded=0, minimum_batched=0):
    """A query and its tables depend on the seed and the query's number alone."""
    share = offload.Share("generated queries")
    enough_failures = len(tally.failures) + MAX_FAILURES
    with watched_server(tally) as server, server.connect() as session:
        schema_number = None
        for number in numbers:
            if schema_number != number // QUERIES_PER_SCHEMA:
                schema_number = number // QUERIES_PER_SCHEMA
                tables = random_schema(random.Random(f"{seed} schema {schema_number}"))
                _load(session, tables)
            rng = random.Random(f"{seed} query {number}")
            _run_query(tally, share, session, f"--seed {seed} --start {number}", rng, tables)
            if not session.is_connected or len(tally.failures) >= enough_failures:
                print(f"stopped at query {number}")
                break

    for reason, count in Counter(reason for _, reason in share.misses).most_common():
        example = next(name for name, why in share.misses if why == reason)
        print(f"not offloaded: {count} with {reason}, such as {example}")
    share.report(tally, minimum_offloaded)
    share.report_batched(tally, minimum_batched)


def _load(session, tables):
    session.execute(f"DROP TABLE IF EXISTS {', '.join(table.name for table in tables)}")
    for table in tables:
        for statement in table.setup:
            session.execute(statement)


def _run_query(tally, share, session, name, rng, tables):
    settings = {"mode": "force"} | {key: rng.choice(values) for key, values in SETTINGS.items()}
    force = "; ".join(f"SET gpujoin.{key} = {value}" for key, value in settings.items())
    if settings["work_mem"] != "DEFAULT":
        # Only the larger tables outgrow it.
        tables = sorted(tables, key=lambda table: table.rows)[-rng.choice((2, 3, 5)) :]
    query, used = random_query(rng, tables)

    session.execute("SET gpujoin.mode = off")
    expected = compare.outcome(session, query)
    if isinstance(expected, SqlError):
        if expected.message.startswith("FULL JOIN is only supported"):
            return  # The planner folded the join's key away.
        problem = f"the generator is at fault: stock PostgreSQL raises {expected}"
    else:
        session.execute(force)
        problem = compare.difference(query, expected, compare.outcome(session, query), exact=True)
    if problem is None and compare.returns_rows(expected):
        explained = offload.explain(session, query)
        share.add(name, explained)
        if isinstance(explained, SqlError):
            problem = offload.miss_reason(explained)
    tally.record(f"generated {name}", problem and f"{problem}\n{_script(used, force, query)}")


def _script(tables, force, query):
    """Returns a script for psql that prints both answers."""
    setup = [statement for table in tables for statement in table.setup]
    statements = (*setup, "SET gpujoin.mode = off", query, force, query)
    return "-- To reproduce:\n" + "".join(f"{statement};\n" for statement in statements)
