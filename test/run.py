#!/usr/bin/env python3
"""Runs the test suites against throw-away servers."""

import argparse
import functools
import sys
import time

from differential import corpus, generated
from harness import options
from harness.server import ServerError
from harness.session import SqlError
from harness.suites import regress, scenarios, tap, unit
from harness.tally import Tally
from soak import soak

SUITES = {
    "unit": unit.run,
    "regress": regress.run_regress,
    "isolation": regress.run_isolation,
    "tap": tap.run,
    "scenarios": scenarios.run,
    "cases": corpus.run,
    "generated": generated.run,
    "soak": soak.run,
}


def suite_name(name):
    if name not in SUITES:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(SUITES)}")
    return name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="*", type=suite_name, help=f"any of {', '.join(SUITES)} (default: all)"
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="NAME",
        help="run only the files with this name, less its extension; may be a glob, and repeated",
    )
    parser.add_argument("--minutes", type=float, default=0.3, help="the length of the soak")
    arguments = options.parse(parser)
    SUITES["soak"] = functools.partial(soak.run, minutes=arguments.minutes)

    tally = Tally()
    for name in arguments.suites or SUITES:
        print(f"== {name}")
        started, passed = time.monotonic(), tally.passed
        try:
            SUITES[name](tally, arguments.only)
        except (ServerError, SqlError, TimeoutError) as error:
            tally.record(f"the {name} suite", error)
        print(f"{name}: {tally.passed - passed} passed in {time.monotonic() - started:.0f} s")
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
