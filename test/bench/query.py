"""A benchmark query, with the variants that keep an engine from reusing earlier work."""

from collections.abc import Callable
from dataclasses import dataclass


def unvaried(sql, _number):
    return sql


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    # Gives variant n, with other constants of about the same selectivity. Variant 0 is sql.
    vary: Callable[[str, int], str] = unvaried
    # ORDER BY leaves ties, so engines may order the rows differently.
    has_ties: bool = False
    # Set where the other engines are too slow to time: DuckDB gets the answer from this instead.
    equivalent_sql: str | None = None
    # The alias of the table that gpujoin must build from, where the query is meant to time that.
    built_alias: str | None = None
    # An earlier query, as a multiple of whose time this one's is also reported.
    relative_to: str | None = None

    @property
    def ordered(self):
        return "ORDER BY" in self.sql and not self.has_ties

    def variants(self, count):
        return [self.vary(self.sql, number) for number in range(count)]
