"""Generates expressions that cannot raise, since whether an error is met depends on the plan.

In a form, {int} stands for any expression of that family and {int_leaf} for a column or constant.
{a} and {b} are leaves too, of the form's own family, and are the same wherever they recur. Only
leaves are multiplied, which keeps integers in range and floats exact. A {finite_time} is NULL in
place of an infinity.
"""

import re

from .random_values import constant

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
LIKE_PATTERNS = ("a%", "%1", "%2%", "_1%", "a\\_%", "%\\%%", "é_", "%", "B1_", "a%1%0", "")
CASED_PATTERNS = ("A%", "b%", "%B\\%%", "É%", "_B%", "%LONG VALUE%", "a_1%")

FORMS_OF_ANY_FAMILY = (
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "coalesce({same}, {same})",
    "nullif({same}, {same})",
    "greatest({same}, {same})",
    "least({same}, {same}, {same})",
)

FORMS = {
    "int": (
        "({int} + {int})",
        "({int} - {int})",
        "({a}::int4 * {b})",
        "(- {int})",
        "abs({int})",
        "({int} % 7)",
        "({int} / nullif({int}, 0))",
        "CASE WHEN {a} <> 0 THEN {int} / {a} END",
        "CASE {int} % 3 WHEN 0 THEN {int} WHEN 1 THEN {int} END",
        "({int} % 1000)::int2",
        "({int})::int8",
        "({bool})::int4",
        "length({text})",
        "octet_length({text})",
        "char_length({char})",
        "width_bucket(nullif({numeric}, 'NaN'), -1, 70.5, 13)",
        "width_bucket(nullif({float}, 'NaN'), 50, 0.1, 7)",
        "extract(doy FROM {date})::int4",
    ),
    "wide": ("({wide} / 3)", "({int})::int8", "CASE WHEN {a} BETWEEN 0 AND 99999 THEN {a} * 9 END"),
    "float": (
        "({float} + {float})",
        "({float} - {float})",
        "({a}::float8 * {b})",
        "(- {float})",
        "({int_leaf} % 64)::float8",
        "date_part('week', {time})",
        "date_part('hour', {span_leaf})",
    ),
    "numeric": (
        "({numeric} + {numeric})",
        "({numeric} - {numeric})",
        "({a} * {b})",
        "({a} * {int_leaf})",
        "({a} / nullif({b}, 0))",
        "({a} / 3)",
        "({a} / nullif({int_leaf}, 0))",
        "({numeric} / nullif({numeric}, 0))",
        "({a} / -12345.678)",
        "({int_leaf} / 0.7)",
        "abs({numeric})",
        "round({numeric}, 1)",
        "round({numeric}, -1)",
        "trunc({numeric}, 1)",
        "floor({numeric})",
        "ceil({numeric})",
        "({int})::numeric",
        "({int_leaf})::numeric(12,2)",
        "extract(epoch FROM {time})",
        "extract(second FROM {time})",
        "extract(isoyear FROM {time})",
        "({wide})::numeric",
        "extract(year FROM {date})",
        "extract(hour FROM {time} AT TIME ZONE 'Australia/Lord_Howe')",
        "extract(epoch FROM {span_leaf})",
        "extract(epoch FROM {finite_time} - {finite_time})",
        "extract(day FROM {finite_time} - {finite_time})",
        "CASE WHEN {a} BETWEEN -999 AND 999 THEN {a}::numeric(5,1) END",
        "CASE WHEN {a} BETWEEN -999 AND 999 THEN {a}::int4::numeric END",
    ),
    "date": ("({date} + {int_leaf}::int4)", "({date} - 7)", "({time})::date"),
    "time": (
        "({time} + INTERVAL '36 hours')",
        "date_trunc('month', {time})",
        "date_trunc('week', {date})",
        "({time} - INTERVAL '1 year 1 month 1 day')",
        "({date} + INTERVAL '1 month')",
        "({time})::timestamptz",
        "({date})::timestamp",
        "({time} AT TIME ZONE 'America/Sao_Paulo')",
        "date_trunc('day', ({time})::timestamptz, 'America/St_Johns')",
        "date_trunc('hour', {time})",
        "date_bin('31 hours', {time}, TIMESTAMP '2000-03-01 00:00:01')",
    ),
    "span": ("({finite_time} - {finite_time})",),
    "text": (
        "({text} || {text})",
        "substring({text}, 2, 2)",
        "substr({text}, {int_leaf}::int4 % 5)",
        "left({text}, {int_leaf}::int4 % 40)",
        "right({text}, {int_leaf}::int4 % 4)",
        "rtrim({text})",
        "lower({text})",
        "upper({text})",
        "split_part({text}, '1', 2)",
        "split_part({text}, left({text}, 1), {int_leaf}::int4 % 3 * 2 - 1)",
        "({text})::varchar(2)",
        "({char})::text",
        "({int})::text",
    ),
    "char": ("({text})::char(3)", "({char})::char(9)", "({text})::bpchar"),
}


class Expressions:
    """Makes expressions over some columns."""

    def __init__(self, rng, columns):
        self.rng = rng
        self.columns = columns

    def family(self):
        return self.rng.choice(self.columns).type.family

    def leaf(self, family):
        columns = [column for column in self.columns if column.type.family == family]
        if columns and self.rng.random() < 0.85:
            return self.rng.choice(columns).sql
        return constant(self.rng, family)

    def of(self, family, depth):
        if family == "bool":
            return self.condition(depth)
        if depth <= 0 or self.rng.random() < 0.35:
            return self.leaf(family)
        own_form = family in FORMS and self.rng.random() < 0.6
        form = self.rng.choice(FORMS[family] if own_form else FORMS_OF_ANY_FAMILY)
        return self._fill(form, family, depth - 1)

    def condition(self, depth):
        rng = self.rng
        if depth > 0 and rng.random() < 0.35:
            form = rng.choice(
                (
                    "({bool} AND {bool})",
                    "({bool} OR {bool})",
                    "({bool} OR {bool})",
                    "(NOT {bool})",
                    "({bool} IS NOT TRUE)",
                    "coalesce({bool}, {bool})",
                )
            )
            return self._fill(form, "bool", depth - 1)

        family = self.family()
        if family == "bool":
            return self.leaf(family)
        negation = rng.choice(("", "NOT "))
        members = [constant(rng, family) for _ in range(rng.choice((2, 3, 10)))]
        members += ["NULL"] * (rng.random() < 0.1)
        forms = [
            f"({{same}} {rng.choice(COMPARISONS)} {{same}})",
            f"({{same}} {rng.choice(COMPARISONS)} {constant(rng, family)})",
            f"({{same}} {rng.choice(COMPARISONS[1:])} {constant(rng, family)})",
            f"({{same}} IS {negation}NULL)",
            "({same} IS DISTINCT FROM {same})",
            f"({{same}} {negation}BETWEEN {{a}} AND {{b}})",
            f"({{same}} {negation}IN ({', '.join(members)}))",
        ]
        if family in ("text", "char"):
            forms += [f"({{same}} {negation}LIKE '{rng.choice(LIKE_PATTERNS)}')"] * 3
            forms.append(f"({{same}} {negation}ILIKE '{rng.choice(CASED_PATTERNS)}')")
            forms.append(f"(upper({{same}}) {negation}LIKE '{rng.choice(CASED_PATTERNS)}')")
            forms.append("starts_with({same}, left({same}, 2))")
        return self._fill(rng.choice(forms), family, depth - 1)

    def _fill(self, form, family, depth):
        recurring = {"a": self.leaf(family), "b": self.leaf(family)}

        def operand(match):
            name = match[1]
            if name in recurring:
                return recurring[name]
            if name == "finite_time":
                return f"nullif(nullif({self.of('time', depth)}, 'infinity'), '-infinity')"
            if name.endswith("_leaf"):
                return self.leaf(name.removesuffix("_leaf"))
            return self.of(family if name == "same" else name, depth)

        return re.sub(r"\{(\w+)\}", operand, form)
