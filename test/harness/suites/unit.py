"""Runs the kernel unit tests, which need no server."""

import subprocess

from .. import REPOSITORY, installation
from ..server import default_device


def run(tally, patterns):
    if patterns:
        return
    for target in ["unit-cuda"] if default_device() == "cuda" else ["unit", "unit-lanes"]:
        if installation.is_installed():
            tally.skip(target, "it is built from source, and --installed builds nothing")
            continue
        status = subprocess.call(["make", "--no-print-directory", target], cwd=REPOSITORY)
        tally.record(target, f"make {target} exited with status {status}" if status else None)
