"""Runs the files of test/cases with gpujoin off and forced, and compares the answers."""

import contextlib

from harness import REPOSITORY
from harness.session import SqlError
from harness.suites import select

from . import compare, offload
from .case_file import CaseFile
from .watched_server import watched_server

# The least share of the queries returning rows that a whole run must offload, in percent.
MINIMUM_OFFLOADED = 90
MINIMUM_OFFLOADED_SPATIAL = 100

STOCK = "SET gpujoin.mode = off"
FORCED = "SET gpujoin.mode = force"
SMALL_BUFFER = f"{FORCED}; SET gpujoin.result_buffer = '8kB'"
FEATURES = (
    "SELECT name FROM pg_available_extensions"
    " UNION SELECT 'ICU' FROM pg_collation WHERE collname = 'und-x-icu'"
)


def run(tally, patterns):
    cases = [CaseFile(path) for path in select(REPOSITORY.glob("test/cases/*.sql"), patterns)]
    if not cases:
        return
    ordinary, spatial = offload.Share("queries"), offload.Share("spatial queries")
    with watched_server(tally) as server:
        with server.connect() as session:
            available = {name for (name,) in session.rows(FEATURES)}
        for case in cases:
            if missing := case.features - available:
                tally.skip(case.name, f"needs {', '.join(missing)}")
                continue
            try:
                _run_case(tally, server, case, spatial if case.is_spatial else ordinary)
            except SqlError as error:
                tally.record(case.name, server.failure(f"the file was abandoned after {error}"))
                server.restart(mode="immediate")

    for share, minimum in ((ordinary, MINIMUM_OFFLOADED), (spatial, MINIMUM_OFFLOADED_SPATIAL)):
        for name, reason in share.misses:
            print(f"not offloaded: {name}: {reason}")
        if share.total:
            share.report(tally, "offloaded", 0 if patterns else minimum)


@contextlib.contextmanager
def _prepared_session(server, case, variant, settings):
    """Each variant has its own database and session: queries write, and plans are cached."""
    database = f"{variant}_{case.name}"
    server.create_database(database)
    with server.connect(database) as session:
        for statement in (settings, *case.setup):
            session.execute(statement)
        yield session
    server.drop_database(database)


def _run_case(tally, server, case, share):
    with (
        _prepared_session(server, case, "stock", STOCK) as stock,
        _prepared_session(server, case, "forced", FORCED) as forced,
        _prepared_session(server, case, "small", SMALL_BUFFER) as small_buffer,
    ):
        for query in case.queries:
            expected = compare.outcome(stock, query.sql)
            if compare.returns_rows(expected):
                share.add(query.name, offload.explain(forced, query.sql))
            for session, name in ((forced, query.name), (small_buffer, f"{query.name} at 8kB")):
                actual = compare.outcome(session, query.sql)
                problem = compare.difference(query.definition, expected, actual)
                tally.record(name, problem and f"{query.sql}\n{problem}")
                if not session.is_connected:
                    raise actual
