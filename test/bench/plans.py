"""Reads from EXPLAIN (FORMAT JSON) whether a query was offloaded, and where its time went."""

import json

STOCK_JOINS = {"Hash Join", "Merge Join", "Nested Loop"}
SUMMED_PROPERTIES = {
    "resident": "Pages Resident",
    "streamed": "Pages Streamed",
    "feed": "Feed Time",
    "build": "Build Time",
    "kernel": "Kernel Time",
    "return": "Return Time",
}


class NotOffloaded(Exception):
    pass


def explain(session, sql, analyze):
    return json.loads(session.value(f"EXPLAIN (ANALYZE {analyze}, FORMAT JSON) {sql}"))[0]


def walk(node):
    yield node
    for child in node.get("Plans", []):
        yield from walk(child)


def gpujoin_nodes(plan):
    return [node for node in walk(plan["Plan"]) if node.get("Custom Plan Provider") == "GpuJoin"]


def require_gpujoin(plan):
    if not gpujoin_nodes(plan):
        raise NotOffloaded("no GpuJoin in the plan")


def require_offloaded(plan):
    """Raises unless GpuJoin ran every join of an analyzed plan."""
    require_gpujoin(plan)
    for node in walk(plan["Plan"]):
        if "Fallback" in node:
            raise NotOffloaded(f"fallback: {node['Fallback']}")
        if node["Node Type"] in STOCK_JOINS and node.get("Actual Loops"):
            raise NotOffloaded(f"a stock {node['Node Type']} ran")


def breakdown(plan):
    nodes = gpujoin_nodes(plan)
    columns = {"plan": plan["Planning Time"]}
    for column, name in SUMMED_PROPERTIES.items():
        values = [node[name] for node in nodes if name in node]
        columns[column] = sum(values) if values else None
    return columns | {"device": nodes[0].get("Device")}
