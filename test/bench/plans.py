"""Reads from EXPLAIN (FORMAT JSON) whether a query was offloaded, and where its time went."""

import json
import re

STOCK_JOINS = {"Hash Join", "Merge Join", "Nested Loop"}
SUMMED_PROPERTIES = {
    "resident": "Pages Resident",
    "streamed": "Pages Streamed",
    "feed": "Feed Time",
    "build": "Build Time",
    "kernel": "Kernel Time",
    "return": "Return Time",
}
DEPTH_PROPERTIES = {"method": "Method", "table": "Table"}
BATCH_PROPERTIES = {
    "peak kB": "Peak Device Memory",
    "batches": "Batches",
    "spill memory": "Spill Memory",
    "spill disk": "Spill Disk",
}


class NotOffloaded(Exception):
    pass


class WrongPlan(Exception):
    pass


def explain(session, sql, analyze):
    return json.loads(session.value(f"EXPLAIN (ANALYZE {analyze}, FORMAT JSON) {sql}"))[0]


def walk(node):
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


def gpujoin_nodes(plan):
    return [node for node in walk(plan["Plan"]) if node.get("Custom Plan Provider") == "GpuJoin"]


def shape(plan):
    return [(node["Node Type"], node.get("Alias")) for node in walk(plan["Plan"])]


def depths(plan):
    return [depth for node in gpujoin_nodes(plan) for depth in node.get("Depths", [])]


def require_gpujoin(plan):
    if not gpujoin_nodes(plan):
        raise NotOffloaded("no GpuJoin in the plan")


def fallbacks(plan):
    return [node["Fallback"] for node in gpujoin_nodes(plan) if "Fallback" in node]


def kinds_run(plan):
    return {node["Node Type"] for node in walk(plan["Plan"]) if node.get("Actual Loops")}


def require_offloaded(plan):
    """Raises unless GpuJoin ran every join of an analyzed plan."""
    require_gpujoin(plan)
    if reasons := fallbacks(plan):
        raise NotOffloaded(f"fallback: {reasons[0]}")
    if joins := kinds_run(plan) & STOCK_JOINS:
        raise NotOffloaded(f"a stock {min(joins)} ran")


def extent(plan):
    """How much of an analyzed plan was offloaded. `joins` leaves an aggregate on the host."""
    if not gpujoin_nodes(plan):
        return "none"
    if fallbacks(plan):
        return "fallback"
    if kinds_run(plan) & STOCK_JOINS:
        return "partly"
    return "joins" if "Aggregate" in kinds_run(plan) else "all"


def require_built(plan, alias):
    """Raises unless the plan's only join builds its table from the relation with this alias."""
    (depth,) = depths(plan)
    condition = depth.get("Hash Cond", "no hash condition")
    # The inner side's key is on the right.
    if not re.search(rf"= {alias}\.\w+\)$", condition):
        raise WrongPlan(f"{alias} is not the side that is built: {condition}")


def batching(plan):
    (node,) = gpujoin_nodes(plan)
    return {column: node.get(name) for column, name in BATCH_PROPERTIES.items()}


def breakdown(plan):
    nodes = gpujoin_nodes(plan)
    columns = {"plan": plan["Planning Time"]}
    for column, name in SUMMED_PROPERTIES.items():
        values = [node[name] for node in nodes if name in node]
        columns[column] = sum(values) if values else None
    for column, name in DEPTH_PROPERTIES.items():
        columns[column] = ",".join(depth.get(name, "-") for depth in depths(plan)) or None
    return columns | {"device": nodes[0].get("Device") if nodes else None}
