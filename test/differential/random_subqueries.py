"""Generates correlated aggregates and shared CTEs, which the planner may turn into joins."""

from .random_expressions import COMPARISONS, Expressions

# None can raise, though the last would if it lost its guard.
VALUE_FORMS = (
    "{a}",
    "{a}",
    "{a}",
    "0.5 * {a}",
    "coalesce({a}, -1)",
    "{a} - {b}",
    "{a} + {outer}",
    "CASE WHEN count(*) = 0 THEN {outer} ELSE {a} END",
    "CASE WHEN count(*) > 0 THEN 1000 / count(*) END",
)


def correlated_value(joins, outer):
    """Returns a scalar subquery that gives a number, or None if it could run too long."""
    rng = joins.rng
    if not (correlated := joins.correlated_source(outer)):
        return None
    inner, source = correlated
    value = rng.choice(VALUE_FORMS).format(
        a=_aggregate(rng, inner),
        b=_aggregate(rng, inner),
        outer=Expressions(rng, outer.columns).leaf("int"),
    )
    return f"(SELECT {value} {source})"


def correlated_condition(joins, outer):
    rng = joins.rng
    if not (value := correlated_value(joins, outer)):
        return None
    expressions = Expressions(rng, outer.columns)
    comparison = f"{expressions.leaf('int')} {rng.choice(COMPARISONS)} {value}"
    return rng.choice(
        (
            comparison,
            comparison,
            f"{value} {rng.choice(COMPARISONS)} {rng.randrange(3)}",
            f"{value} IS {rng.choice(('', 'NOT '))}NULL",
            f"({comparison} OR {expressions.condition(0)})",
        )
    )


def shared_cte(joins, outer):
    """Returns a WITH clause, and a condition on `outer` that reads it twice."""
    rng = joins.rng
    inner = joins.tree(rng.choice((1, 1, 2)))
    key = rng.choice([column for column in inner.columns if column.type.family == "int"]).sql
    select = f"SELECT {key} AS key, {_aggregate(rng, inner)} AS total FROM {inner.sql} GROUP BY 1"
    bound = f"(SELECT {rng.choice(('avg', 'count'))}(total) FROM shared)"
    members = f"SELECT key FROM shared WHERE total {rng.choice(COMPARISONS[1:])} {bound}"
    if rng.random() < 0.4:
        members = (
            f"SELECT a.key FROM shared a, shared b WHERE a.key > {rng.randrange(3)} AND b.total > 0"
            " AND a.key = b.key AND a.total / b.total = 1"
        )
    probe = Expressions(rng, outer.columns).leaf("int")
    return f"WITH shared AS ({select})\n", f"{probe} IN ({members})"


def _aggregate(rng, relation):
    expressions = Expressions(rng, relation.columns)
    only = f" FILTER (WHERE {expressions.condition(0)})" if rng.random() < 0.1 else ""
    function = rng.choice(("count(*)", "count", "sum", "avg", "min", "max"))
    if function == "count(*)":
        return function + only
    if function == "count":
        return f"count({rng.choice(relation.columns).sql}){only}"
    numbers = [
        column
        for column in relation.columns
        if column.type.family in ("int", "numeric") and column.type.equal_means_identical
    ]
    return f"{function}({rng.choice(numbers).sql}){only}"
