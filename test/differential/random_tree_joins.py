"""Generates tables and queries whose joins need a tree."""

from dataclasses import dataclass

from harness.session import quote_literal

from . import random_extents
from .random_tables import Table

FAMILIES = [random_extents.scalars] * 3 + [random_extents.networks, random_extents.geometric]
MAX_PAIRS = 65_000
KEYS = 7


@dataclass
class ExtentTable(Table):
    conditions: list


def random_schema(rng, has_postgis):
    family = rng.choice(FAMILIES + [random_extents.spatial] * 2 + [random_extents.geographic])
    family = (family if has_postgis else rng.choice(FAMILIES))(rng)
    sizes = [rng.choice((0, 1, 2, 4, 5)), rng.randint(15, 17), rng.randint(20, 63)]
    sizes += [rng.randint(64, 70), rng.randint(127, 129), rng.randint(300, 900)]
    return [_random_table(rng, f"t{number}", rows, family) for number, rows in enumerate(sizes)]


def _random_table(rng, name, rows, family):
    def literal(value):
        return "NULL" if value is None or rng.random() < 0.02 else quote_literal(str(value))

    values = [
        f"({number}, {', '.join(map(literal, [rng.randrange(KEYS), *family.row(rng)]))})"
        for number in range(rows)
    ]
    definitions = ", ".join(f"{column} {kind}" for column, kind in family.columns.items())
    setup = [f"CREATE TABLE {name} (id int, k int, {definitions})"]
    setup += [f"INSERT INTO {name} VALUES\n  " + ",\n  ".join(values)] * bool(rows)
    for column in family.indexed:
        if rng.random() < 0.5:
            setup.append(f"CREATE INDEX ON {name} USING gist ({column})")
    setup += [f"VACUUM {name}"] * (rng.random() < 0.7)
    if rng.random() < 0.3:
        setup.append(f"UPDATE {name} SET id = id + 1000 WHERE id % {rng.randint(2, 90)} = 1")
    setup.append(f"ANALYZE {name}")
    return ExtentTable(name, rows, list(family.columns), setup, family.conditions)


def _condition(rng, table, aliases, keyed=False):
    a, b = rng.sample(aliases, 2)
    clauses = [rng.choice(table.conditions).format(a=a, b=b)]
    if keyed or rng.random() < 0.2:
        clauses.append(f"{a}.k {rng.choice(('=', '=', '/ 4 ='))} {b}.k")
    if rng.random() < 0.2:
        clauses.append(rng.choice((f"({a}.id + {b}.id) % 3 > 0", f"{a}.k <> 2", f"{b}.id % 4 > 0")))
    return " AND ".join(rng.sample(clauses, len(clauses)))


def random_query(rng, tables):
    """Returns a query and the tables that it reads."""
    first = rng.choice(tables)
    second = rng.choice([t for t in tables if t.rows * first.rows <= MAX_PAIRS] or tables[:1])
    if rng.random() < 0.25 and len(tables) > 2:
        # Sizes that get a grid.
        first, second = rng.sample([tables[-1], tables[-3]], 2)
    kind = rng.choice(("JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "", "NOT "))
    condition = _condition(rng, first, ["x", "y"], keyed=kind == "FULL JOIN")
    source, aliases, where = f"{first.name} x", ["x"], []
    if kind.endswith("JOIN"):
        source += f"\n{kind} {second.name} y ON {condition}"
        aliases.append("y")
    else:
        where.append(f"{kind}EXISTS (SELECT FROM {second.name} y WHERE {condition})")
    used = [first, second]
    if rng.random() < 0.3 and min(table.rows for table in tables) < 20:
        used.append(rng.choice([table for table in tables if table.rows < 20]))
        condition = _condition(rng, first, [rng.choice(aliases), "z"])
        source += f"\n{rng.choice(('JOIN', 'LEFT JOIN'))} {used[-1].name} z ON {condition}"
        aliases.append("z")
    where += [f"x.id % {rng.randint(2, 5)} > 0"] * (rng.random() < 0.2)
    source += "\nWHERE " + " AND ".join(where) if where else ""

    ids = [f"{alias}.id" for alias in aliases]
    if rng.random() < 0.5:
        outputs = f"{rng.choice(ids)} AS id, count(*), sum({ids[-1]} * 7 + x.id)"
        return f"SELECT {outputs}\nFROM {source}\nGROUP BY 1", _distinct(used)
    ids += [f"{aliases[-1]}.{rng.choice(first.columns)}"] * (first.rows * second.rows < 3000)
    return f"SELECT {', '.join(ids)}\nFROM {source}", _distinct(used)


def _distinct(tables):
    return list({table.name: table for table in tables}.values())
