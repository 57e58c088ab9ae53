"""A case file: set-up statements, a line `-- queries`, then queries separated by blank lines."""

import re
from dataclasses import dataclass

from . import sqltext

SEPARATOR = "\n-- queries\n"
SPATIAL = re.compile(r"postgis|using gist", re.IGNORECASE)


@dataclass
class Query:
    name: str  # file and line
    sql: str
    definition: str  # for EXECUTE, the statement that was prepared; otherwise the same SQL


class CaseFile:
    def __init__(self, path):
        text = path.read_text()
        setup, separator, _ = text.partition(SEPARATOR)
        self.name = path.stem
        self.setup = sqltext.split(setup, ";")
        self.features = set(re.findall(r"^CREATE EXTENSION (\w+)", setup, re.MULTILINE))
        if "provider = icu" in setup:
            self.features.add("ICU")
        self.is_spatial = SPATIAL.search(setup) is not None
        self.queries = []
        for paragraph in re.compile(r"(?:.*\S.*\n?)+").finditer(text, len(setup + separator)):
            line = text.count("\n", 0, paragraph.start()) + 1
            sql = paragraph[0].strip()
            self.queries.append(Query(f"{path.name}:{line}", sql, self._definition(sql)))
        if not self.queries:
            raise ValueError(f"{path} has no queries after a line `-- queries`")

    def _definition(self, sql):
        if executed := re.match(r"EXECUTE (\w+)", sql):
            return next(s for s in self.setup if re.search(rf"\bPREPARE {executed[1]}\b", s))
        return sql
