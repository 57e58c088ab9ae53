"""Decides whether two outcomes of a query are the same answer.

Values must have the same text, except sums of floats, and errors the same SQLSTATE. Rows are a
multiset. Under a top-level ORDER BY the sort keys must also come in the same sequence, which leaves
ties free. A query that hides a sort key or has a LIMIT must therefore break its ties.
"""

import math
import re
from collections import Counter
from decimal import Decimal

from harness.session import SqlError

from . import sqltext

FLOAT4, FLOAT8, NUMERIC = 700, 701, 1700
SUM_TOLERANCE = {FLOAT4: 1e-4, FLOAT8: 1e-10}
SUMMING_AGGREGATE = re.compile(r"\b(sum|avg|stddev\w*|var(iance|_pop|_samp))\(")
ROWS_SHOWN = 5
TIMEOUT_SECONDS = 300


def outcome(session, query):
    """Returns the query's Result or its SqlError."""
    try:
        return session.execute(query, TIMEOUT_SECONDS)
    except SqlError as error:
        return error


def returns_rows(answer):
    return not isinstance(answer, SqlError) and bool(answer.rows)


def difference(query, stock, forced, exact=False):
    """Describes how the outcomes differ, or returns None. `exact` holds float sums to the bit."""
    if _summary(stock) != _summary(forced):
        lines = [f"off:   {_describe(stock)}", f"force: {_describe(forced)}"]
        if not isinstance(stock, SqlError) and not isinstance(forced, SqlError):
            lines.append(_unmatched_rows(stock.rows, forced.rows))
        return "\n".join(lines)
    if isinstance(stock, SqlError) or stock.rows == forced.rows:
        return None

    tolerances = {} if exact else _sum_tolerances(query, stock)
    if not _same_multiset(stock.rows, forced.rows, tolerances):
        return _unmatched_rows(stock.rows, forced.rows)
    return _order_difference(query, stock, forced, tolerances)


def _summary(answer):
    if isinstance(answer, SqlError):
        return answer.sqlstate
    return answer.tag, len(answer.rows)


def _describe(answer):
    return f"error {answer}" if isinstance(answer, SqlError) else answer.tag


def _sum_tolerances(query, result):
    """Maps the position of each column that sums floats to the relative error allowed in it."""
    expressions = sqltext.select_list(query, result.columns)
    return {
        column: SUM_TOLERANCE[oid]
        for column, oid in enumerate(result.types)
        if oid in SUM_TOLERANCE and SUMMING_AGGREGATE.search(expressions[column])
    }


def _same_value(left, right, tolerance):
    if left == right or None in (left, right, tolerance):
        return left == right
    return math.isclose(float(left), float(right), rel_tol=tolerance)


def _same_multiset(left, right, tolerances):
    if not tolerances:
        return Counter(left) == Counter(right)

    def exact_columns_first(row):
        exact = [repr(value) for column, value in enumerate(row) if column not in tolerances]
        sums = [row[column] for column in tolerances]
        return exact, [(1, str(v)) if v in (None, "NaN") else (0, float(v)) for v in sums]

    pairs = zip(*(sorted(rows, key=exact_columns_first) for rows in (left, right)), strict=True)
    return all(
        _same_value(a[column], b[column], tolerances.get(column))
        for a, b in pairs
        for column in range(len(a))
    )


def _order_difference(query, stock, forced, tolerances):
    keys = sqltext.sort_columns(query, stock.columns)
    if None in keys:
        keys = range(len(stock.columns))

    def tie(left, right, column):
        if _same_value(left, right, tolerances.get(column)):
            return True
        # 1.0 ties with 1.00, and -0 with 0.
        is_number = stock.types[column] in (FLOAT4, FLOAT8, NUMERIC) and None not in (left, right)
        return is_number and Decimal(left) == Decimal(right)

    for number, (a, b) in enumerate(zip(stock.rows, forced.rows, strict=True), 1):
        if not all(tie(a[column], b[column], column) for column in keys):
            return f"the order differs at row {number}\noff:   {_show(a)}\nforce: {_show(b)}"
    return None


def _unmatched_rows(stock, forced):
    stock, forced = Counter(stock), Counter(forced)
    lines = []
    for mode, rows in (("off", stock - forced), ("force", forced - stock)):
        lines.append(f"{rows.total()} rows only with {mode}")
        lines += [f"  {count} x {_show(row)}" for row, count in rows.most_common(ROWS_SHOWN)]
    return "\n".join(lines)


def _show(row):
    return " | ".join("NULL" if value is None else repr(value[:60]) for value in row)
