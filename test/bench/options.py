"""The benchmark's command line."""

import argparse
from pathlib import Path

import parts
from pairs_workload import JOINS
from tools import BUILD

WORKLOADS = ["star", "tpch", "pairs"]
TPCH_QUERIES = [str(number) for number in range(1, 23)]


def number_above(bound, convert):
    def number(text):
        value = convert(text)
        if not value > bound:
            raise argparse.ArgumentTypeError(f"must be above {bound}")
        return value

    return number


def setting(text):
    name, value = text.split("=", 1)
    return name, value


def add_list(parser, flag, choices, default):
    def names(text):
        chosen = choices if text == "all" else [name for name in text.split(",") if name]
        if unknown := [name for name in chosen if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of {', '.join(choices)}")
        return chosen

    help_text = f"all, or some of: {', '.join(choices)}"
    parser.add_argument(flag, type=names, default=default, metavar="A,B", help=help_text)


def parse(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    count, amount = number_above(0, int), number_above(0, float)
    add("--scale", type=amount, default=1, help="6M fact rows, or 5M bigint pairs, a unit")
    add_list(parser, "--workloads", WORKLOADS, "all")
    add_list(parser, "--star-parts", parts.STAR_NAMES, "all")
    add_list(parser, "--tpch-parts", parts.TPCH_NAMES, "uncached,warm")
    add_list(parser, "--tpch-queries", TPCH_QUERIES, "3,5,10,12")
    add_list(parser, "--pairs-parts", parts.PAIRS_NAMES, "warm,batches")
    add_list(parser, "--pairs-queries", list(JOINS), "all")
    add("--primary-keys", action="store_true", help="give the TPC-H tables their primary keys")
    add("--repeats", type=count, default=5, help="warm runs of gpujoin and DuckDB")
    add("--cold-repeats", type=count, default=1, help="runs in the parts uncached and first")
    add("--stock-repeats", type=number_above(-1, int), default=2, help="0 leaves stock out")
    add("--patience", type=amount, default=2, help="seconds after which a query is not repeated")
    add("--timeout", type=count, default=60, help="seconds after which a query is cancelled")
    add("--client-seconds", type=count, default=5, help="length of the part clients")
    add("--device", choices=["auto", "cuda", "cpu"], default="auto", help="gpujoin.device")
    add("--mode", choices=["auto", "force"], default="auto", help="gpujoin.mode")
    add("--set", type=setting, action="append", default=[], help="a server setting: NAME=VALUE")
    add("--command", help="a shell command to run against the loaded server, with PGHOST etc. set")
    add("--output", type=Path, default=BUILD / "results", help="folder for results and plans")
    add("--installed", action="store_true", help="use the PostgreSQL and gpujoin on PATH")
    return parser.parse_args()
