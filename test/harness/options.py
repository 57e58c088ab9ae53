"""The command-line options that say what a test program runs against."""

import os
import sys

from . import installation
from .server import default_device


def parse(parser):
    """Adds the shared options, parses the command line, and puts them into effect."""
    parser.add_argument(
        "--device",
        choices=("cpu", "cuda"),
        default=default_device(),
        help="the device that must run the joins (default: %(default)s)",
    )
    parser.add_argument(
        "--device-count",
        type=int,
        default=1,
        help="logical devices that share each join; for the suites cases and generated",
    )
    parser.add_argument(
        "--installed",
        action="store_true",
        help="use the PostgreSQL on PATH and the gpujoin installed in it; build nothing",
    )
    options = parser.parse_args()
    os.environ["GPUJOIN_DEVICE"] = options.device
    os.environ["GPUJOIN_DEVICE_COUNT"] = str(options.device_count)
    if options.installed:
        installation.use_installed()
    sys.stdout.reconfigure(line_buffering=True)
    return options
