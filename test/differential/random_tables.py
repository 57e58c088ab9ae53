"""Generates tables: their columns, their data, and the history of their pages."""

import math
from dataclasses import dataclass

from .random_values import DISTINCT_VALUES, MAX_ORDINAL, TYPES, ColumnType

TILE_EDGES = (128, 512, 1024)
STRIDES = (1, 1511, 1523, 1531)  # Coprime with every number of ordinals, so each cycles evenly.
SPECIAL_EVERY = 13
ID_TYPE = next(t for t in TYPES if (t.sql, t.family) == ("int4", "int"))


@dataclass(frozen=True)
class Column:
    sql: str
    type: ColumnType
    repeats: int  # at most this many rows share a value, or are NULL


@dataclass
class Table:
    name: str
    rows: int
    columns: list
    setup: list  # statements


def random_schema(rng):
    sizes = [rng.choice((0, 1, 2)), rng.randint(3, 12), rng.randint(13, 60), rng.randint(13, 100)]
    sizes += [edge + rng.randint(-1, 1) for edge in TILE_EDGES]
    sizes.append(rng.randint(100, MAX_ORDINAL))
    # Tables draw on a few types, so that any two have some in common.
    types = rng.sample(TYPES, 8)
    return [_random_table(rng, f"t{number}", rows, types) for number, rows in enumerate(sizes)]


def _random_table(rng, name, rows, types):
    key_type = rng.choice([t for t in TYPES if t.family == "int"])
    columns, values = [Column("id", ID_TYPE, 1)], ["g"]
    for number, column_type in enumerate([key_type, *rng.sample(types, rng.randint(3, 7))]):
        value, repeats = _random_data(rng, column_type, rows)
        columns.append(Column(f"c{number}_{column_type.family}", column_type, repeats))
        values.append(value)

    definitions = [f"{column.sql} {column.type.sql}" for column in columns]
    definitions[0] += rng.choice(("", "", " NOT NULL", " PRIMARY KEY"))
    select_list = ",\n  ".join(values)
    setup = [
        f"CREATE TABLE {name} ({', '.join(definitions)})",
        f"INSERT INTO {name} SELECT {select_list}\n  FROM generate_series(1, {rows}) g",
    ]
    if rng.random() < 0.6:
        setup.append(f"VACUUM {name}")
    if rng.random() < 0.3:
        # Only the id changes, and to unused values, so the columns' bounds hold.
        setup.append(f"UPDATE {name} SET id = -id WHERE id % {rng.randint(2, 200)} = 1")
    if rng.random() < 0.15:
        setup.append(f"DELETE FROM {name} WHERE id % {rng.randint(2, 50)} = 0")
    if rng.random() < 0.9:
        setup.append(f"ANALYZE {name}")
    return Table(name, rows, columns, setup)


def _random_data(rng, column_type, rows):
    """Returns an expression over the row number g, and a bound on how often a value repeats."""
    ordinals = max(1, rng.choice((3, 20, rows // 4, rows, rows, MAX_ORDINAL)))
    ordinal = f"((g * {rng.choice(STRIDES)} + {rng.randrange(5)}) % {ordinals})"
    folded = math.ceil(ordinals / DISTINCT_VALUES.get(column_type.family, ordinals))
    repeats = math.ceil(rows / ordinals) * folded

    exceptions = []
    if rng.random() < 0.5:
        null_every = rng.choice((1, 2, 7, 7, 31, 31, 31, 128))
        exceptions.append(f"WHEN g % {null_every} = 0 THEN NULL")
        repeats += rows // null_every
    if column_type.specials and rng.random() < 0.4:
        specials = ", ".join(f"'{special}'" for special in column_type.specials)
        which = f"1 + g / {SPECIAL_EVERY} % {len(column_type.specials)}"
        exceptions.append(
            f"WHEN g % {SPECIAL_EVERY} = 1 THEN (ARRAY[{specials}])[{which}]::{column_type.sql}"
        )
        repeats += math.ceil(rows / SPECIAL_EVERY)
    if rng.random() < 0.15:
        ordinal = f"(CASE WHEN g % 5 > 0 THEN {rng.randrange(5)} ELSE {ordinal} END)"
        repeats = rows

    value = f"({column_type.value.format(k=ordinal, g='g')})::{column_type.sql}"
    if exceptions:
        value = f"CASE {' '.join(exceptions)} ELSE {value} END"
    return value, min(repeats, rows)
