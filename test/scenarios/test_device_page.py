"""The table in docs/expressions.md lists exactly what the code's table holds."""

import re

from scenario import Scenario

from harness import REPOSITORY
from harness.session import quote_literal

COMPARISONS = "`=` `<>` `<` `<=` `>` `>=`"
VARIANCES = "`var_pop` `var_samp` `variance` `stddev_pop` `stddev_samp` `stddev`"
OPERATOR_NAMES = {"LIKE": "~~", "NOT LIKE": "!~~", "ILIKE": "~~*", "NOT ILIKE": "!~~*"}

# A function that implements an operator or a cast is listed as that. Some casts borrow the
# function of another; the device takes only those to a type that the page has.
ENTRIES = """
    SELECT coalesce(proargtypes[(proname ~ '^(extract|date_(part|trunc|bin)|timezone)$')::int],
                    '"any"'::regtype)::regtype, kind, name
    FROM pg_proc p LEFT JOIN pg_operator ON oprcode = p.oid LEFT JOIN pg_cast ON castfunc = p.oid,
    LATERAL (VALUES
        ('operator', oprname::text),
        ('cast', casttarget::regtype::text),
        (CASE prokind WHEN 'a' THEN 'aggregate' ELSE 'function' END,
         CASE WHEN castfunc IS NULL AND obj_description(p.oid, 'pg_proc') !~ '^implementation of'
              OR proname = 'starts_with' THEN proname::text END)) entry(kind, name)
    WHERE p.oid = ANY (device_functions()) AND name IS NOT NULL
        AND (kind <> 'cast' OR name !~ '^(oid|reg)')
"""


class Page(Scenario):
    def type_name(self, spelling):
        return self.session.value(f"SELECT {quote_literal(spelling)}::regtype")

    def documented(self):
        page = (REPOSITORY / "docs" / "expressions.md").read_text()
        table = page.partition("| Type |")[2].partition("\n\n")[0]
        table = table.replace("comparisons", COMPARISONS).replace("variances", VARIANCES)
        for line in table.splitlines()[2:]:
            cells = [re.findall("`(.+?)`", cell) for cell in line.split("|")[1:-1]]
            [spelling], operators, functions, casts, aggregates = cells
            subject = self.type_name(spelling)
            yield from ((subject, "operator", OPERATOR_NAMES.get(o, o)) for o in operators)
            yield from ((subject, "function", name) for name in functions)
            yield from ((subject, "cast", self.type_name(target)) for target in casts)
            yield from ((subject, "aggregate", name) for name in aggregates)

    def test_the_page_and_the_code_list_the_same(self):
        self.execute(
            "CREATE FUNCTION device_functions() RETURNS oid[] STABLE LANGUAGE c"
            " AS 'gpujoin', 'gpujoin_device_functions'"
        )
        implemented = {tuple(row) for row in self.session.rows(ENTRIES)}
        self.assertEqual(set(self.documented()), implemented)
