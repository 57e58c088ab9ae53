"""Prints each part's table as it ends and saves everything so far, in case the run is cut off."""

import json
import statistics
import time
from collections import Counter
from contextlib import contextmanager

AVERAGED_COLUMNS = ("gpujoin", "stock", "duckdb", "x stock", "x duckdb")


def cell(value):
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"
    return str(value)


def format_table(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns] + [[cell(row.get(column)) for column in columns] for row in rows]
    widths = [max(map(len, texts)) for texts in zip(*lines, strict=True)]
    return "\n".join(" ".join(map(str.rjust, line, widths)) for line in lines)


def geometric_means(rows):
    """A column with a gap has no mean: leaving out a failed query would flatter it."""
    means = {"query": "geomean"}
    for column in AVERAGED_COLUMNS:
        values = [row.get(column) for row in rows]
        if all(values):
            means[column] = statistics.geometric_mean(values)
    return means


def summarize(rows):
    """Counts the queries by how much of each was offloaded, and sums up those with a ratio."""
    counts = Counter(row.get("offloaded", "failed") for row in rows)
    lines = [f"Offloaded: {', '.join(f'{name} {count}' for name, count in counts.most_common())}"]
    for column in ("x stock", "x duckdb"):
        if ratios := sorted((row[column], row["query"]) for row in rows if row[column]):
            mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
            lines.append(
                f"{column}, {len(ratios)} of {len(rows)} queries: geometric mean {cell(mean)}, "
                f"least {cell(ratios[0][0])} ({ratios[0][1]})"
            )
    return "\n".join(lines)


class Report:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.lines = []
        self.failures = []
        self.results = {"failures": self.failures, "parts": {}, "runs_ms": {}}
        self.plans = {}

    def say(self, text):
        print(text, flush=True)
        self.lines.append(text)
        (self.folder / "report.txt").write_text("\n".join(self.lines) + "\n")
        (self.folder / "results.json").write_text(json.dumps(self.results, indent=1, default=str))
        (self.folder / "plans.json").write_text(json.dumps(self.plans, indent=1))

    def table(self, part, rows, seconds):
        self.results["parts"][part] = rows
        # The device is the same all the way down, so it goes in the title.
        devices = sorted({row["device"] for row in rows if row.get("device")})
        title = f"{part} on {', '.join(devices)}" if devices else part
        shown = [{key: value for key, value in row.items() if key != "device"} for row in rows]
        self.say(f"\n== {title} ({seconds:.0f} s)\n{format_table(shown)}")
        if any("offloaded" in row for row in rows):
            self.say(summarize([row for row in rows if row["query"] != "geomean"]))

    def run_parts(self, workload_name, available, chosen, subject):
        for name, part in available.items():
            if name in chosen:
                title, start = f"{workload_name} {name}", time.monotonic()
                with self.attempt(title):
                    rows = part(subject)
                    self.table(title, rows, time.monotonic() - start)

    def fail(self, what, why):
        self.failures.append(f"{what}: {why}")
        self.say(f"FAILED {what}: {why}")

    @contextmanager
    def attempt(self, what):
        """Records an exception as a failure and lets the run go on."""
        try:
            yield
        except Exception as error:
            self.fail(what, f"{type(error).__name__}: {str(error).strip()}")
