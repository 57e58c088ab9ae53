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
    parser.add_argument("generator", nargs="?", choices=generated.GENERATORS, default="joins")
    parser.add_argument("--seed", type=int, default=generated.DEFAULT_SEED)
    parser.add_argument("--queries", type=int, help="by default, as many as the suite runs")
    parser.add_argument("--start", type=int, default=0, help="the number of the first query")
    arguments = options.parse(parser)

    tally = Tally()
    generator = generated.GENERATORS[arguments.generator]
    end = arguments.start + (arguments.queries or generator.default_queries)
    generated.run_queries(tally, generator, arguments.seed, range(arguments.start, end), {})
    return tally.finish()


if __name__ == "__main__":
    sys.exit(main())
