"""The benchmark's command line."""

import argparse
from pathlib import Path

import parts
import small_workload
import spatial_workload
from pairs_workload import JOINS
from tools import BUILD

WORKLOADS = ["star", "tpch", "pairs", "tpcds", "spatial", "small"]
TPCH_QUERIES = [str(number) for number in range(1, 23)]
TPCDS_QUERIES = [str(number) for number in range(1, 100)]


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
    add_list(parser, "--workloads", WORKLOADS, "star,tpch,pairs")
    add_list(parser, "--star-parts", parts.STAR_NAMES, "all")
    add_list(parser, "--tpch-parts", parts.TPCH_NAMES, "first,warm")
    add_list(parser, "--tpch-queries", TPCH_QUERIES, "all")
    add_list(parser, "--tpcds-parts", parts.TPCDS_NAMES, "warm,forced")
    add_list(parser, "--tpcds-queries", TPCDS_QUERIES, "all")
    add_list(parser, "--spatial-parts", parts.SPATIAL_NAMES, "first,warm")
    add_list(parser, "--spatial-queries", list(spatial_workload.QUERIES), "all")
    add_list(parser, "--small-parts", list(small_workload.PARTS), "all")
    add_list(parser, "--small-queries", list(small_workload.QUERIES), "all")
    add_list(parser, "--pairs-parts", parts.PAIRS_NAMES, "warm,batches")
    add_list(parser, "--pairs-queries", list(JOINS), "all")
    add("--no-indexes", action="store_true", help="leave the TPC-H tables without any index")
    add("--prewarm", action="store_true", help="load whole tables before the part warm")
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
    options = parser.parse_args()
    for name in {"tpcds", "spatial"}.intersection(options.workloads):
        if not options.stock_repeats:
            parser.error(f"{name} takes its answers from stock, so --stock-repeats must be above 0")
    return options
