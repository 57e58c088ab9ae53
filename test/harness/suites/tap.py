"""Runs test/tap/*.sql, each in a new database that already has gpujoin and pgTAP."""

import re
import subprocess

from .. import REPOSITORY
from ..server import NO_BACKGROUND_WORK, GpuJoinServer
from . import select

# An assertion's line, and the comment lines that explain it.
ASSERTION = re.compile(r"^(not )?ok \d+.*(?:\n#.*)*", re.MULTILINE)
PLAN = re.compile(r"^1\.\.(\d+)", re.MULTILINE)


def run(tally, patterns):
    files = select(REPOSITORY.glob("test/tap/*.sql"), patterns)
    if not files:
        return
    with GpuJoinServer(NO_BACKGROUND_WORK) as server:
        with server.connect("template1") as session:
            session.execute("CREATE EXTENSION pgtap")
        for file in files:
            _run_file(tally, server, file)


def _run_file(tally, server, file):
    database = f"tap_{file.stem}"
    server.wait_until_ready()  # The file before may have crashed the server.
    server.create_database(database)
    psql = [server.bindir / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database, "-f", file]
    finished = server.run_client(psql, cwd=file.parent, stderr=subprocess.PIPE)

    assertions = list(ASSERTION.finditer(finished.stdout))
    for number, assertion in enumerate(assertions, 1):
        tally.record(f"tap {file.stem} {number}", assertion[0] if assertion[1] else None)

    planned = PLAN.search(finished.stdout)
    if finished.returncode != 0:
        tally.record(f"tap {file.stem}", finished.stderr)
    elif not assertions or not planned or int(planned[1]) != len(assertions):
        plan = planned[0] if planned else "missing"
        tally.record(f"tap {file.stem}", f"{len(assertions)} assertions ran; the plan is {plan}")
