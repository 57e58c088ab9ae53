"""Text functions in databases that are not in UTF-8."""

from scenario import Scenario

CONDITIONS = (
    "length(word) = 3",
    "substr(word, 2, 1) = '°'",
    "right(word, -1) = left(word, -1)",
    "padded LIKE '_°_ _'",
    "word::char(2) = padded",
)


class Encodings(Scenario):
    def verdicts(self, encoding):
        """Compares each condition with stock, and returns whether the host had to help."""
        self.execute(
            f"CREATE DATABASE {encoding} TEMPLATE template0 ENCODING {encoding} LOCALE 'C'"
        )
        session = self.connect(database=encoding)
        session.execute(
            "CREATE EXTENSION gpujoin;"
            "CREATE TABLE item AS SELECT length(word) AS id, word, word::char(5) AS padded"
            " FROM unnest('{a°b,°°,§°§,a§,°,abc,\"\"}'::text[]) word"
        )
        join = "SELECT word FROM item JOIN generate_series(0, 9) digit ON digit = id"
        nodes = [self.compare(f"{join} WHERE {test}", session).node for test in CONDITIONS]
        return {node["Host Verdicts"] > 0 for node in nodes}

    def test_single_byte_encodings_need_no_host(self):
        self.assertEqual(self.verdicts("latin1"), {False})
        self.assertEqual(self.verdicts("sql_ascii"), {False})

    def test_other_multibyte_encodings_are_left_to_the_host(self):
        self.assertEqual(self.verdicts("euc_jp"), {True})
