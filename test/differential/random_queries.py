"""Generates whole queries, each with one right answer whatever the plan."""

from .random_expressions import COMPARISONS, Expressions
from .random_joins import Joins
from .random_subqueries import correlated_condition, correlated_value, shared_cte

MAX_PROJECTED_ROWS = 20_000
CORRELATED_SHARE = 0.15
SHARED_CTE_SHARE = 0.04
SET_OPERATION_SHARE = 0.1
HOST_VALUE_SHARE = 0.15
TIME_FORMATS = ("YYYY-MM", "IYYY IW Dy", "DD HH24", "HH12:MI am", "MI:SS.US")

# Which of several equal values stands for a group, a minimum or a tie depends on the order of the
# rows. These give equal values one spelling.
CANONICAL = {
    "numeric": "trim_scale({})",
    "float": "({} + 0)",
    "char": "({})::text",
    "span": "justify_interval({})",
}


def random_query(rng, tables):
    """Returns a query and the tables that it reads."""
    joins = Joins(rng, tables)
    correlates = rng.random() < CORRELATED_SHARE
    sizes = (1, 1, 2, 2, 3) if correlates else (1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 7)
    relation = joins.tree(rng.choice(sizes))
    expressions = Expressions(rng, relation.columns)

    conditions = [expressions.condition(2)] if rng.random() < 0.35 else []
    if correlates:
        conditions += [expressions.condition(0)] * (rng.random() < 0.4)
        conditions += [
            correlated_condition(joins, relation) for _ in range(rng.choice((0, 1, 1, 2)))
        ]
    prefix = ""
    if rng.random() < SHARED_CTE_SHARE:
        prefix, condition = shared_cte(joins, relation)
        conditions.append(condition)
    output = correlates and rng.random() < 0.5 and correlated_value(joins, relation)
    while len(joins.used) == 1 or rng.random() < 0.2:
        conditions.append(joins.semi_join(relation))
    source = f"\nFROM {relation.sql}"
    if conditions := [condition for condition in conditions if condition]:
        source += "\nWHERE " + "\n  AND ".join(conditions)

    projects = relation.rows <= MAX_PROJECTED_ROWS and rng.random() < 0.55
    if output:
        query = f"SELECT {_value(rng, expressions)[0]}, {output}{source}"
    elif projects and rng.random() < SET_OPERATION_SHARE:
        query = _set_operation(rng, expressions, source)
    else:
        query = (_projection if projects else _aggregation)(rng, expressions, source)
    return prefix + query, [table for table in tables if table in joins.used]


def _value(rng, expressions, families=None):
    """Returns an expression, and a format that gives its equal values one spelling."""
    column = rng.choice(
        [c for c in expressions.columns if not families or c.type.family in families]
    )
    canonical = CANONICAL.get(column.type.family, "{}")
    if rng.random() < 0.4:
        return expressions.of(column.type.family, 2), canonical
    return column.sql, "{}" if column.type.equal_means_identical else canonical


def _host_text(rng, expressions):
    """Returns text that only PostgreSQL can compute."""
    times = [column.sql for column in expressions.columns if column.type.family == "time"]
    if times and rng.random() < 0.3:
        return f"to_char({rng.choice(times)}, '{rng.choice(TIME_FORMATS)}')"
    values = ", ".join(_value(rng, expressions)[0] for _ in range(rng.randint(1, 2)))
    return f"left(md5(concat({values})), {rng.choice((1, 4))})"


def _key(rng, expressions):
    if rng.random() < HOST_VALUE_SHARE:
        return _host_text(rng, expressions), "{}"
    return _value(rng, expressions)


def _projection(rng, expressions, source):
    values = [_value(rng, expressions) for _ in range(rng.randint(1, 5))]
    if rng.random() < 0.8:
        return f"SELECT {', '.join(value for value, _ in values)}{source}"
    select_list = ", ".join(canonical.format(value) for value, canonical in values)
    distinct = "DISTINCT " if rng.random() < 0.2 else ""
    return f"SELECT {distinct}{select_list}{source}{_order_and_limit(rng, len(values))}"


def _set_operation(rng, expressions, source):
    arms = []
    for _ in range(2):
        values = [_value(rng, expressions, ("int",))[0] for _ in range(2)]
        arms.append(f"SELECT {values[0]} AS a, {values[1]} AS b{source}")
    operation = rng.choice(("UNION", "INTERSECT", "EXCEPT", "UNION ALL", "UNION ALL"))
    query = f"\n{operation}\n".join(arms)
    if operation != "UNION ALL":
        return query
    groups = rng.choice(("", " GROUP BY a", " GROUP BY ROLLUP (a)"))
    return f"SELECT count(*), count(a), avg(b), min(b) FROM ({query}) arms{groups}"


def _aggregation(rng, expressions, source):
    groups = [_key(rng, expressions) for _ in range(rng.choice((0, 0, 1, 1, 1, 2, 3)))]
    # An integer constant in GROUP BY would name an output column.
    groups = [group for group in groups if not group[0].strip("(- )").isdigit()]
    outputs = [canonical.format(value) for value, canonical in groups]
    outputs += [_aggregate(rng, expressions) for _ in range(rng.randint(1, 4))]
    query = f"SELECT {', '.join(outputs)}{source}"
    sets = rng.choice(("{}",) * 8 + ("ROLLUP ({})", "CUBE ({})"))
    if groups:
        query += "\nGROUP BY " + sets.format(", ".join(value for value, _ in groups))
    if rng.random() < 0.15:
        total = rng.choice(("count(*)", f"sum({expressions.of('int', 1)})"))
        query += f"\nHAVING {total} {rng.choice(COMPARISONS[1:])} {rng.randint(1, 5)}"
    # Before 18, PostgreSQL does not sort by a key that folds to a constant, though a set nulls it.
    if groups and rng.random() < 0.15 and sets == "{}":
        query += _order_and_limit(rng, len(outputs))
    return query


def _aggregate(rng, expressions):
    only = f" FILTER (WHERE {expressions.condition(1)})" if rng.random() < 0.2 else ""
    if rng.random() < HOST_VALUE_SHARE / 2:
        forms = ("count({})", "sum(ascii({}))", "avg(ascii({}) / 7.0)", "max({})")
        form = rng.choice((*forms, "string_agg(DISTINCT {}, '')"))
        return form.format(_host_text(rng, expressions)) + only
    function = rng.choice(("count(*)", "count", "sum", "sum", "avg", "min", "max"))
    if function == "count(*)":
        return function + only
    if function == "count":
        distinct = "DISTINCT " if rng.random() < 0.1 else ""
        return f"count({distinct}{_value(rng, expressions)[0]}){only}"
    numbers = ("int", "wide", "float", "numeric")
    if function in ("min", "max"):
        value, canonical = _value(
            rng, expressions, (*numbers, "date", "time", "span", "text", "char")
        )
        return canonical.format(f"{function}({value}){only}")
    value, canonical = _value(rng, expressions, (*numbers, "span"))
    if canonical == CANONICAL["float"]:
        value = f"({value})::float8"  # A sum of float4 would run out of exact digits.
    return f"{function}({value}){only}"


def _order_and_limit(rng, width):
    """Sorts by every column, so that only identical rows tie."""
    directions = ("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
    keys = [f"{n}{rng.choice(directions)}" for n in rng.sample(range(1, width + 1), width)]
    limit = rng.choice(("", " LIMIT 1", " LIMIT 10", " LIMIT 129", " LIMIT 20 OFFSET 5"))
    return f"\nORDER BY {', '.join(keys)}{limit}"
