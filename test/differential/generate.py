#!/usr/bin/env python3
"""Compares gpujoin with stock PostgreSQL on random schemas, data and join trees."""

import argparse
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from differential import generated
from harness import options
from harness.tally import Tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=generated.DEFAULT_SEED)
    parser.add_argument("--queries", type=int, default=generated.DEFAULT_QUERIES)
    parser.add_argument("--start", type=int, default=0, help="the number of the first query")
    arguments = options.parse(parser)

    tally = Tally()
    numbers = range(arguments.start, arguments.start + arguments.queries)
    generated.run_queries(tally, arguments.seed, numbers)
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
