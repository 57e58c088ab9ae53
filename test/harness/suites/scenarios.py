"""Runs test/scenarios/test_*.py: unittest cases that start and stop their own servers."""

import unittest

from .. import REPOSITORY
from . import select


class _Result(unittest.TestResult):
    def __init__(self, tally):
        super().__init__()
        self._tally = tally

    def addSuccess(self, test):
        self._tally.record(f"scenario {test.id()}")

    def addSkip(self, test, reason):
        self._tally.skip(f"scenario {test.id()}", reason)


def run(tally, patterns):
    for file in select(REPOSITORY.glob("test/scenarios/test_*.py"), patterns):
        result = _Result(tally)
        unittest.TestLoader().discover(str(file.parent), pattern=file.name).run(result)
        for test, traceback in result.errors + result.failures:
            tally.record(f"scenario {test.id()}", traceback)
