"""Runs the tests that compare a transcript with an expected one, with PostgreSQL's own drivers."""

import re
import shutil
import subprocess
from pathlib import Path

from .. import REPOSITORY
from ..server import NO_BACKGROUND_WORK, GpuJoinServer
from . import select


def run_regress(tally, patterns):
    inputs = (path for path in REPOSITORY.glob("sql/*.sql") if "--" not in path.name)
    _run(tally, "regress", "pg_regress", REPOSITORY, select(inputs, patterns))


def run_isolation(tally, patterns):
    directory = REPOSITORY / "test" / "isolation"
    specs = select(directory.glob("specs/*.spec"), patterns)
    _run(tally, "isolation", "pg_isolation_regress", directory, specs)


def _run(tally, suite, driver, input_directory, files):
    if not files:
        return
    names = [file.stem for file in files]
    output = REPOSITORY / ".build" / "test" / suite
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)

    with GpuJoinServer(NO_BACKGROUND_WORK) as server:
        command = [
            _pkglibdir(server) / "pgxs" / "src" / "test" / suite / driver,
            f"--bindir={server.bindir}",
            f"--inputdir={input_directory}",
            f"--outputdir={output}",
            "--dbname=contrib_regression",
            *names,
        ]
        finished = server.run_client(command, cwd=output, stderr=subprocess.STDOUT)
        (output / "server.log").write_text(server.log())

    failed = [name for name in names if not _passed(name, finished.stdout)]
    if failed:
        diffs = output / "regression.diffs"
        print(finished.stdout, diffs.read_text() if diffs.exists() else "")
    for name in names:
        problem = f"its output and the server's log are in {output}" if name in failed else None
        tally.record(f"{suite} {name}", problem)


def _pkglibdir(server):
    with server.connect() as session:
        return Path(session.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'"))


def _passed(name, report):
    name = re.escape(name)
    until_15, since_16 = rf"test {name} +\.\.\. ok\b", rf"ok \d+ +- {name} "
    return re.search(f"^(?:{until_15}|{since_16})", report, re.MULTILINE) is not None
