"""Runs generated queries with gpujoin off and forced, and compares the answers."""

import random
from collections import Counter
from dataclasses import dataclass, field

from harness.session import SqlError

from . import compare, offload, random_queries, random_tables, random_tree_joins
from .watched_server import watched_server

DEFAULT_SEED = 1
QUERIES_PER_SCHEMA = 50
MAX_FAILURES = 5
TIME_ZONES = ("UTC", "Europe/Berlin", "Australia/Lord_Howe")

SETTINGS = {
    "result_buffer": ("DEFAULT", "'8kB'"),
    "work_mem": ("DEFAULT", "DEFAULT", "DEFAULT", "'64kB'", "'64kB'", "'96kB'"),
    "spill_memory": ("DEFAULT", "'2MB'", "0"),
    "radix_rows": ("DEFAULT", "1"),
}


@dataclass
class Generator:
    name: str
    schema: object
    query: object
    default_queries: int
    # In a default run, the least percentage of the queries returning rows that must be like this.
    minimums: dict
    settings: dict = field(default_factory=dict)
    stock_settings: str = ""


JOINS = Generator(
    "joins",
    lambda rng, _has_postgis: random_tables.random_schema(rng),
    random_queries.random_query,
    2000,
    {"offloaded": 90, "batched": 20},
)
TREES = Generator(
    "trees",
    random_tree_joins.random_schema,
    random_tree_joins.random_query,
    1000,
    {"offloaded": 95, "walked": 70, "gridded": 4},
    {"tree_source": ("auto", "index", "packed")},
    # Within an operator's tolerance, PostgreSQL's indexes do not always agree with the operator.
    "SET enable_indexscan = off; SET enable_bitmapscan = off",
)
GENERATORS = {generator.name: generator for generator in (JOINS, TREES)}


def run(tally, patterns):
    for generator in [] if patterns else GENERATORS.values():
        numbers = range(generator.default_queries)
        run_queries(tally, generator, DEFAULT_SEED, numbers, generator.minimums)


def run_queries(tally, generator, seed, numbers, minimums):
    """A query and its tables depend on the seed and the query's number alone."""
    share = offload.Share(f"generated {generator.name}")
    enough_failures = len(tally.failures) + MAX_FAILURES
    with watched_server(tally) as server, server.connect() as session:
        has_postgis = session.rows("SELECT FROM pg_available_extensions WHERE name = 'postgis'")
        if has_postgis and generator is TREES:
            session.execute("CREATE EXTENSION postgis")
        session.execute(generator.stock_settings)
        schema_number = None
        for number in numbers:
            if schema_number != number // QUERIES_PER_SCHEMA:
                schema_number = number // QUERIES_PER_SCHEMA
                rng = random.Random(f"{seed} schema {schema_number}")
                tables = generator.schema(rng, bool(has_postgis))
                _load(session, tables)
            rng = random.Random(f"{seed} query {number}")
            name = f"{generator.name} --seed {seed} --start {number}"
            _run_query(tally, generator, share, session, name, rng, tables)
            if not session.is_connected or len(tally.failures) >= enough_failures:
                print(f"stopped at query {number}")
                break

    for reason, count in Counter(reason for _, reason in share.misses).most_common():
        example = next(name for name, why in share.misses if why == reason)
        print(f"not offloaded: {count} with {reason}, such as {example}")
    for verb in generator.minimums:
        share.report(tally, verb, minimums.get(verb, 0))


def _load(session, tables):
    session.execute("RESET timezone")
    session.execute(f"DROP TABLE IF EXISTS {', '.join(table.name for table in tables)}")
    for table in tables:
        for statement in table.setup:
            session.execute(statement)


def _run_query(tally, generator, share, session, name, rng, tables):
    choices = SETTINGS | generator.settings
    settings = {"mode": "force"} | {key: rng.choice(values) for key, values in choices.items()}
    force = "; ".join(f"SET gpujoin.{key} = {value}" for key, value in settings.items())
    if settings["work_mem"] != "DEFAULT":
        # Only the larger tables outgrow it.
        tables = sorted(tables, key=lambda table: table.rows)[-rng.choice((2, 3, 5)) :]
    query, used = generator.query(rng, tables)

    zone = f"SET timezone = '{rng.choice(TIME_ZONES)}'"
    session.execute(f"{zone}; SET gpujoin.mode = off")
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
    tally.record(
        f"generated {name}",
        problem and f"{problem}\n{_script(generator, used, zone, force, query)}",
    )


def _script(generator, tables, zone, force, query):
    """Returns a script for psql that prints both answers."""
    setup = [statement for table in tables for statement in table.setup]
    setup += [generator.stock_settings, zone]
    statements = (*setup, "SET gpujoin.mode = off", query, force, query)
    return "-- To reproduce:\n" + "".join(f"{statement};\n" for statement in statements)
