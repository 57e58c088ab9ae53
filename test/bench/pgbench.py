"""Runs pgbench."""

import re
import subprocess


def run(arguments, environment):
    command = ["pgbench", *arguments]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(result.stderr.partition("\n")[0])
    return result.stdout


def measure(arguments, environment):
    """Returns the transactions a second, and their mean time in ms."""
    output = run(["--no-vacuum", *arguments], environment)
    return tuple(
        float(re.search(rf"^{name} = ([\d.]+)", output, re.MULTILINE)[1])
        for name in ("tps", "latency average")
    )
