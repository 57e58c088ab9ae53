"""Counts the outcomes of a test run."""

import textwrap


class Tally:
    def __init__(self):
        self.passed = 0
        self.failures = []

    def record(self, name, problem=None):
        """Counts a pass, or a failure if there is a problem to describe."""
        if problem is None:
            self.passed += 1
        else:
            self.failures.append(name)
            print(f"FAILED {name}\n{textwrap.indent(str(problem), '    ')}")

    def skip(self, name, reason):
        print(f"skipped {name}: {reason}")

    def finish(self):
        """Prints the summary and returns the exit status. A run of nothing is no success."""
        for name in self.failures:
            print(f"failed: {name}")
        print(f"{self.passed} passed, {len(self.failures)} failed")
        return 1 if self.failures or not self.passed else 0
