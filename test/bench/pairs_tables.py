"""The tables of the pairs workload, as SELECTs that give PostgreSQL and DuckDB the same rows."""

import math
from dataclasses import dataclass

from generation import row_ranges, script

# Row counts are multiples of this, which pairs/ids.sql relies on.
LANES = 1000
# The planner builds the smaller side, so the probe side gets further rows that match nothing.
# Their share is well above the error in ANALYZE's row counts.
UNMATCHED_SHARE = 0.005


def sparse_key(number):
    """SQL for 31 random high bits, followed by a square modulo the prime 2^33 - 9.

    No two numbers below half of a prime have the same square, so the keys are distinct.
    """
    root = f"({number} + 1000000000)"
    return f"((mix({number}, 1) - {2**30}) * {2**33} + {root} * {root} % {2**33 - 9})"


@dataclass(frozen=True)
class TablePair:
    name: str
    keys_per_scale: int
    bytes_per_scale: int

    @property
    def build_table(self):
        return f"{self.name}_build"

    @property
    def probe_table(self):
        return f"{self.name}_probe"

    def key_count(self, scale):
        return max(1, round(self.keys_per_scale * scale / LANES)) * LANES

    def selects(self, scale):
        """Returns, by table, a SELECT for each range of its rows."""
        keys = self.key_count(scale)
        unmatched = math.ceil(keys * UNMATCHED_SHARE / LANES) * LANES
        return {
            self.build_table: self.side_selects(keys, rows=keys, salt=10),
            self.probe_table: self.side_selects(keys, rows=keys + unmatched, salt=20),
        }

    def side_selects(self, keys, rows, salt):
        variables = {"keys": keys, "rows": rows, "salt": salt, "lanes": LANES}
        variables |= {"id_key": sparse_key("id"), "rank_key": sparse_key("zipf_rank")}
        return [
            script(
                f"pairs/{self.name}.sql",
                ids=script("pairs/ids.sql", first=first, last=last, **variables),
                **variables,
            )
            for first, last in row_ranges(rows)
        ]


NUMBERS = TablePair("numbers", keys_per_scale=5_000_000, bytes_per_scale=500 * 2**20)
STRINGS = TablePair("strings", keys_per_scale=2_000_000, bytes_per_scale=325 * 2**20)
