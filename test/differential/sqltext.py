"""Just enough reading of SQL to split a script and to find a query's ORDER BY."""

import re

QUOTED = re.compile(r"""--[^\n]*|'[^']*'|"[^"]*"|(\$[a-z_]*\$).*?\1""", re.DOTALL)
INNERMOST_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")
SELECT_LIST = re.compile(
    r"\bselect\s+(?:distinct\s+(?:on\s*~+)?)?(.*?)(?:(?<!distinct )\bfrom\b|$)", re.DOTALL
)
ORDER_BY = re.compile(r"\border\s+by\b(.*?)(?:\b(?:limit|offset|fetch|for)\b|;|$)", re.DOTALL)
DIRECTION = re.compile(r"(?: (?:asc|desc))?(?: nulls (?:first|last))?$")


def _top_level(sql):
    """Overwrites comments, quoted text and brackets with as many tildes, so positions hold."""

    def blank(match):
        return "~" * len(match[0])

    sql, replaced = QUOTED.sub(blank, sql), True
    while replaced:
        sql, replaced = INNERMOST_BRACKETS.subn(blank, sql)
    return sql


def split(sql, separator):
    """Splits at each top-level separator."""
    cuts = [-1, *(m.start() for m in re.finditer(separator, _top_level(sql))), len(sql)]
    pieces = (sql[start + 1 : end].strip() for start, end in zip(cuts, cuts[1:], strict=False))
    return [piece for piece in pieces if piece]


def _clause_items(clause, query):
    query = " ".join(query.lower().split())
    match = clause.search(_top_level(query))
    return split(query[match.start(1) : match.end(1)], ",") if match else []


def select_list(query, columns):
    """Returns the expression behind each output column, or blanks if a star hides them."""
    items = _clause_items(SELECT_LIST, query)
    if len(items) != len(columns) or any(item.endswith("*") for item in items):
        return [""] * len(columns)
    return [re.sub(r" as \w+$", "", item) for item in items]


def sort_columns(query, columns):
    """Returns the output position of each top-level sort key; None for a key that is not output."""
    expressions = select_list(query, columns)

    def position(key):
        if key.isdigit():
            return int(key) - 1
        return next((names.index(key) for names in (columns, expressions) if key in names), None)

    return [position(DIRECTION.sub("", item)) for item in _clause_items(ORDER_BY, query)]
