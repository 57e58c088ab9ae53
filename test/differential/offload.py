"""Proves from EXPLAIN ANALYZE that a query's joins ran on the device."""

import json
from collections import Counter

from harness.session import SqlError

from .compare import outcome

STOCK_JOINS = ("Hash Join", "Merge Join", "Nested Loop")


def explain(session, query):
    """Runs the query under EXPLAIN ANALYZE and undoes its writes; returns the outcome."""
    session.execute("BEGIN")
    explained = outcome(session, f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}")
    if session.is_connected:
        session.execute("ROLLBACK")
    return explained


def miss_reason(explained):
    """Says why the explained query does not count as offloaded, or returns None."""
    if isinstance(explained, SqlError):
        return f"EXPLAIN ANALYZE failed with {explained}"
    nodes = _plan_nodes(explained)
    if fallbacks := [node["Fallback"] for node in nodes if "Fallback" in node]:
        return f"fallback: {fallbacks[0]}"
    executed = {node["Node Type"] for node in nodes if node.get("Actual Loops")}
    if joins := [join for join in STOCK_JOINS if join in executed]:
        return f"stock {', '.join(joins)}"
    if not any(node.get("Custom Plan Provider") == "GpuJoin" for node in nodes):
        return "no GpuJoin node"
    return None


def _plan_nodes(explained):
    return list(_nodes(json.loads(explained.rows[0][0])[0]["Plan"]))


def _nodes(plan):
    yield plan
    for child in plan.get("Plans", []):
        yield from _nodes(child)


class Share:
    """The offloaded share of a set of queries."""

    def __init__(self, name):
        self.name = name
        self.total = 0
        self.counts = Counter()
        self.misses = []  # (query's name, reason)

    def add(self, query_name, explained):
        self.total += 1
        if reason := miss_reason(explained):
            self.misses.append((query_name, reason))
            return
        nodes = _plan_nodes(explained)
        depths = [depth for node in nodes for depth in node.get("Depths", [])]
        self.counts["offloaded"] += 1
        self.counts["batched"] += any("Batches" in node for node in nodes)
        self.counts["walked"] += any(depth["Method"] == "GiST" for depth in depths)
        self.counts["gridded"] += any("Grid Cells" in depth for depth in depths)

    def report(self, tally, verb, minimum_percent):
        count = self.counts[verb]
        percent = 100 * count / max(self.total, 1)
        print(f"{verb} {count} of {self.total} {self.name} that return rows: {percent:.1f}%")
        if minimum_percent:
            problem = f"below {minimum_percent}%" if percent < minimum_percent else None
            tally.record(f"{verb} share of {self.name}", problem)
