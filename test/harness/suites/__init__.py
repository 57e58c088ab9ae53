"""A runner for each kind of test. Each records its outcomes in a Tally."""

import fnmatch


def select(paths, patterns):
    """Returns, sorted, the files whose stem matches a pattern, or all if there is none."""
    return sorted(
        path
        for path in paths
        if not patterns or any(fnmatch.fnmatch(path.stem, pattern) for pattern in patterns)
    )
