"""Generates FROM clauses and semi joins, with a bound on the rows that each can produce."""

from dataclasses import dataclass, replace

from .random_expressions import COMPARISONS, Expressions
from .random_tables import ID_TYPE, Column
from .random_values import constant

MAX_ROWS = 150_000
MAX_PAIRS = 400_000  # that a nested loop may have to check
MAX_RESCANS = 2_000
UNION_SHARE = 0.08
JOIN_KINDS = ("JOIN",) * 4 + ("LEFT JOIN",) * 3 + ("RIGHT JOIN", "FULL JOIN")
COMPARABLE_ACROSS = ({"int", "wide"}, {"int", "numeric"}, {"int", "float"}, {"date", "time"})


@dataclass
class Relation:
    sql: str
    columns: list
    rows: int  # an upper bound


@dataclass
class Condition:
    sql: str
    left_matches: int  # at most this many left rows match one right row
    right_matches: int


class Joins:
    """Makes the relations of one query, and remembers which tables they read."""

    def __init__(self, rng, tables):
        self.rng = rng
        self.tables = tables
        self.used = []
        self.keys = set()

    def tree(self, size):
        """Joins `size` inputs, mostly left-deep, trying again when the result could explode."""
        if size == 1:
            return self._input()
        while True:
            right_size = self.rng.randint(1, size - 1) if self.rng.random() < 0.2 else 1
            left = self.tree(size - right_size)
            for _ in range(20):
                right = self.tree(right_size)
                if right_size > 1:
                    right.sql = f"({right.sql})"
                if joined := self._join(left, right):
                    return joined

    def semi_join(self, outer):
        """Returns a condition on `outer` with a subquery, or None if that could run too long."""
        rng = self.rng
        inner = self.tree(rng.choice((1, 1, 1, 2)))
        if outer.rows * inner.rows > 10 * MAX_PAIRS:
            return None
        negation = rng.choice(("", "NOT "))
        if rng.random() < 0.4:
            pairs = [self._pair(outer, inner) for _ in range(rng.choice((1, 1, 1, 2)))]
            probes, members = (", ".join(pair[side].sql for pair in pairs) for side in (0, 1))
            where = self._maybe_where(inner, 0.4)
            return f"({probes}) {negation}IN (SELECT {members} FROM {inner.sql}{where})"
        condition = self._condition(outer, inner, hashable=rng.random() < 0.8)
        return f"{negation}EXISTS (SELECT FROM {inner.sql} WHERE {condition.sql})"

    def correlated_source(self, outer):
        """Returns a relation with its FROM and WHERE, or None if that could run too long."""
        rng = self.rng
        inner = self.tree(rng.choice((1, 1, 1, 2)))
        if outer.rows > MAX_RESCANS or outer.rows * inner.rows > 2 * MAX_PAIRS:
            return None
        pairs = [self._pair(outer, inner) for _ in range(rng.choice((1, 1, 1, 2)))]
        clauses = [" = ".join(column.sql for column in rng.sample(pair, 2)) for pair in pairs]
        if rng.random() < 0.3:
            clauses.append(Expressions(rng, inner.columns).condition(0))
        if rng.random() < 0.05:
            clauses.append(self._condition(outer, inner, hashable=False).sql)
        return inner, f"FROM {inner.sql} WHERE {' AND '.join(clauses)}"

    def _input(self):
        rng = self.rng
        # An empty input empties most joins, so the smallest table is drawn less often.
        [table] = rng.choices(self.tables, [1 if t.rows < 3 else 4 for t in self.tables])
        alias = f"r{len(self.used)}"
        self.used.append(table)
        columns = [replace(column, sql=f"{alias}.{column.sql}") for column in table.columns]
        if rng.random() < UNION_SHARE:
            return self._union(table, alias, columns)
        if rng.random() < 0.8:
            return Relation(f"{table.name} {alias}", columns, table.rows)

        # Values that are not NULL in the subquery, yet must be in a null-extended row.
        source = rng.choice(table.columns)
        filled = f"coalesce({source.sql}, {constant(rng, source.type.family)})"
        filled_type = replace(source.type, equal_means_identical=False)
        columns.append(Column(f"{alias}.fixed", ID_TYPE, table.rows))
        columns.append(Column(f"{alias}.filled", filled_type, table.rows))
        select_list = f"*, {rng.randint(1, 5)} AS fixed, {filled} AS filled"
        where = self._maybe_where(table, 0.5)
        fence = " OFFSET 0" if rng.random() < 0.2 else ""
        subquery = f"(SELECT {select_list} FROM {table.name}{where}{fence}) {alias}"
        return Relation(subquery, columns, table.rows)

    def _union(self, table, alias, columns):
        """Appends rows of other tables, as columns, constants and expressions."""
        rng = self.rng
        arms = [f"SELECT * FROM {table.name}{self._maybe_where(table, 0.3)}"]
        added = 0
        for other in rng.choices(
            self.tables, [1 / (t.rows + 50) for t in self.tables], k=rng.randint(1, 2)
        ):
            self.used.append(other)
            added += other.rows
            values = ", ".join(self._value_like(column, other) for column in table.columns)
            arms.append(f"SELECT {values} FROM {other.name}{self._maybe_where(other, 0.3)}")
        columns = [replace(column, repeats=column.repeats + added) for column in columns]
        return Relation(f"({' UNION ALL '.join(arms)}) {alias}", columns, table.rows + added)

    def _value_like(self, model, table):
        rng = self.rng
        alike = [column.sql for column in table.columns if column.type == model.type]
        if not alike or rng.random() < 0.1:
            return f"({rng.choice(('NULL', model.type.value.format(k=7, g=1)))})::{model.type.sql}"
        forms = ["{0}"] * 6 + ["coalesce({0}, {1})", "CASE WHEN id > 5 THEN {0} ELSE {1} END"]
        forms += ["-{0}", "{0} % 7"] * (model.type.family == "int")
        return f"({rng.choice(forms).format(*rng.choices(alike, k=2))})::{model.type.sql}"

    def _maybe_where(self, relation, chance):
        if self.rng.random() >= chance:
            return ""
        return f" WHERE {Expressions(self.rng, relation.columns).condition(1)}"

    def _join(self, left, right):
        rng = self.rng
        kind = rng.choice(JOIN_KINDS)
        # PostgreSQL has no nested loop for a full join.
        hashable = kind == "FULL JOIN" or left.rows * right.rows > MAX_PAIRS or rng.random() < 0.8
        condition = self._condition(left, right, hashable)
        rows = min(left.rows * condition.right_matches, right.rows * condition.left_matches)
        lone_left = left.rows if kind in ("LEFT JOIN", "FULL JOIN") else 0
        lone_right = right.rows if kind in ("RIGHT JOIN", "FULL JOIN") else 0
        rows += lone_left + lone_right
        if rows > MAX_ROWS:
            return None

        def carried(columns, matches, null_extended):
            return [
                replace(column, repeats=min(rows, column.repeats * max(matches, 1) + null_extended))
                for column in columns
            ]

        columns = carried(left.columns, condition.right_matches, lone_right)
        columns += carried(right.columns, condition.left_matches, lone_left)
        return Relation(f"{left.sql}\n  {kind} {right.sql} ON {condition.sql}", columns, rows)

    def _pair(self, left, right):
        """Picks a column from each side, such that the two compare."""
        across = COMPARABLE_ACROSS if self.rng.random() < 0.1 else ()
        # A key that serves twice lets the planner read it from any relation that it equals.
        shared = [column for column in left.columns if column.sql in self.keys]
        while True:
            a = self.rng.choice(shared if shared and self.rng.random() < 0.35 else left.columns)
            b = self.rng.choice(right.columns)
            families = {a.type.family, b.type.family}
            # Every table has several integers, which would otherwise crowd out the other types.
            if families == {"int"} and self.rng.random() < 0.6:
                continue
            if len(families) == 1 or families in across:
                self.keys |= {a.sql, b.sql}
                return a, b

    def _condition(self, left, right, hashable):
        rng = self.rng
        both = Expressions(rng, left.columns + right.columns)
        a, b = self._pair(left, right)
        if not hashable:
            c, d = self._pair(left, right)
            forms = (
                f"{a.sql} {rng.choice(COMPARISONS[1:])} {b.sql}",
                f"{a.sql} >= {b.sql} AND {c.sql} < {d.sql}",
                f"({a.sql} = {b.sql} OR {c.sql} = {d.sql})",
                f"{a.sql} IS NOT DISTINCT FROM {b.sql}",
                f"{b.sql} IS NOT DISTINCT FROM {a.sql} AND {both.condition(1)}",
                both.condition(2),
                "true",
            )
            return Condition(rng.choice(forms), left.rows, right.rows)

        if rng.random() < 0.1:
            computed = Expressions(rng, left.columns).of(a.type.family, 1)
            # The column keeps the key from folding to a constant, which a full join cannot use.
            a = replace(a, sql=f"nullif({a.sql}, {computed})", repeats=left.rows)
        elif a.type.family == "int" and rng.random() < 0.15:
            a = replace(a, sql=f"{a.sql} % {rng.randint(2, 200)}", repeats=left.rows)
        clauses = [f"{a.sql} = {b.sql}"]
        while rng.random() < 0.15:
            c, d = self._pair(left, right)
            clauses.append(f"{c.sql} {rng.choice(('=', '=', 'IS NOT DISTINCT FROM'))} {d.sql}")
        if rng.random() < 0.3:
            clauses.append(both.condition(2))
        return Condition(" AND ".join(clauses), a.repeats, b.repeats)
