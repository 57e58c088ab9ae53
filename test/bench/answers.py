"""Compares PostgreSQL's text rows with another run's rows, or with DuckDB's Python values."""

import math
from decimal import Decimal


class WrongAnswer(Exception):
    pass


def plain_text(value):
    # DuckDB does not pad char(n).
    return str(value).rstrip(" ")


def same_value(text, expected):
    if text is None or expected is None:
        return text is expected
    if isinstance(expected, float):
        # DuckDB averages and divides in floating point where PostgreSQL uses numeric.
        return math.isclose(float(text), expected, rel_tol=1e-9)
    if isinstance(expected, (int, Decimal)):
        return Decimal(text) == expected
    return plain_text(text) == plain_text(expected)


def in_text_order(rows):
    return sorted(rows, key=lambda row: [plain_text(value) for value in row])


def check(rows, expected, ordered, reference):
    """Raises WrongAnswer, naming the reference engine, at the first difference."""
    if len(rows) != len(expected):
        raise WrongAnswer(f"{len(rows)} rows, but {reference} has {len(expected)}")
    if not ordered:
        rows, expected = in_text_order(rows), in_text_order(expected)
    for number, (row, wanted) in enumerate(zip(rows, expected, strict=True), 1):
        if len(row) != len(wanted) or not all(map(same_value, row, wanted)):
            raise WrongAnswer(f"row {number} is {row}, but {reference} has {wanted}")
