"""The column types of generated tables, and the values that each takes.

A value is made from a small whole number, its ordinal. Within a family, equal ordinals give equal
values, so columns of different types match. Floats are small multiples of 1/4, so sums are exact.
"""

from dataclasses import dataclass

MAX_ORDINAL = 1500


@dataclass(frozen=True)
class ColumnType:
    sql: str
    family: str  # Types of one family compare with each other.
    value: str  # from the ordinal {k} and the row's number {g}
    specials: tuple = ()  # edge values
    equal_means_identical: bool = True  # unlike 1.0 and 1.00, or 0 and -0


FLOAT = "({k} % 256 - 3) / 4.0"
FLOAT_SPECIALS = ("NaN", "Infinity", "-Infinity", "-0")
DAY = "DATE '1999-12-25' + {k}"
TIME = DAY + " + {k} % 2 * INTERVAL '12:00:00.000001'"
SPAN = "{k} * CASE {g} % 2 WHEN 0 THEN INTERVAL '1 day' ELSE INTERVAL '24:00' END"
ENDLESS = ("infinity", "-infinity")
WORD = "(ARRAY['a', 'B', 'é', 'a_', 'ab%'])[1 + {k} % 5] || {k}"

TYPES = [
    ColumnType("bool", "bool", "{k} % 2 = 0"),
    ColumnType("int2", "int", "{k} - 3"),
    ColumnType("int4", "int", "{k} - 3"),
    ColumnType("int8", "int", "{k} - 3"),
    # Arithmetic on these could overflow, so they are a family of their own.
    ColumnType("int4", "wide", "({k} - 3) * 65536", (-(2**31), 2**31 - 1, -1)),
    ColumnType("int8", "wide", "({k} - 3)::int8 << 16 + {k} % 2 * 16", (-(2**63), 2**63 - 1, -1)),
    ColumnType("float4", "float", FLOAT, FLOAT_SPECIALS, False),
    ColumnType("float8", "float", FLOAT, FLOAT_SPECIALS, False),
    ColumnType("numeric(9,2)", "numeric", "({k} - 3) / 4.0", ("NaN", "9999999.99")),
    ColumnType("numeric(18,4)", "numeric", "({k} - 3) / 4.0", ("-99999999999999.9999",)),
    ColumnType("numeric(38,10)", "numeric", "({k} - 3) / 4.0", ("9e27", "1e-10")),
    ColumnType(
        "numeric",
        "numeric",
        "round(({k} - 3) / 4.0, 2 + {g} % 3)",
        ("NaN", "Infinity", "-Infinity", "1e40", "1e-25", "0"),
        False,
    ),
    ColumnType("numeric", "numeric", "round(({k} - 3) / 4.0, 2 + {g} % 3)", ("NaN", "0"), False),
    ColumnType("date", "date", DAY, (*ENDLESS, "0001-12-31 BC")),
    ColumnType("timestamp", "time", TIME, ENDLESS),
    ColumnType("timestamptz", "time", TIME, ENDLESS),
    ColumnType("interval", "span", SPAN, ("1 month", "30 days", "720:00"), False),
    ColumnType("name", "text", WORD, ("", "a0 ")),
    ColumnType("text", "text", WORD, ("", "a0 ", "a long value that fits no short form")),
    ColumnType("varchar(12)", "text", WORD, ("", "a0  ")),
    ColumnType("char(8)", "char", WORD, ("",)),
    ColumnType("char(11)", "char", WORD, ("",)),
    ColumnType("uuid", "uuid", "md5(({k})::text)", ("0" * 32, "f" * 32)),
]

# How many values a family has, where that is fewer than there are ordinals.
DISTINCT_VALUES = {"bool": 2, "float": 256}


def constant(rng, family):
    """Returns a constant that columns of the family are likely to hold."""
    column_type = rng.choice([t for t in TYPES if t.family == family])
    if column_type.specials and rng.random() < 0.1:
        return f"'{rng.choice(column_type.specials)}'::{column_type.sql}"
    ordinal = rng.randrange(rng.choice((8, 40, 300)))
    if family == "int":
        return f"({ordinal - 3})"
    return f"({column_type.value.format(k=ordinal, g=rng.randrange(3))})::{column_type.sql}"
