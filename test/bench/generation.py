"""What the workloads share whose rows both engines compute from the same SQL."""

import re
from pathlib import Path

FOLDER = Path(__file__).parent
MIX_FUNCTION = (FOLDER / "mix.sql").read_text()
ROWS_PER_RANGE = 250_000


def script(path, **variables):
    text = (FOLDER / path).read_text()
    return re.sub(r":(\w+)", lambda match: str(variables.get(match[1], match[0])), text)


def named_texts(path):
    """Returns the name and text of each one-line query that follows a comment with its name."""
    return re.findall(r"^-- (\S+)\n(.+)", script(path), re.MULTILINE)


def row_ranges(rows):
    """Yields the first and last row number of each range. Ranges can load side by side."""
    for first in range(0, rows, ROWS_PER_RANGE):
        yield first, min(first + ROWS_PER_RANGE, rows) - 1


def match_postgres_arithmetic(duckdb):
    duckdb.execute("SET GLOBAL integer_division = true")
    duckdb.execute(f"CREATE MACRO mix(i, salt) AS {MIX_FUNCTION.partition('RETURN ')[2]}")
