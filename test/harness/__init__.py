"""Throw-away PostgreSQL servers and sessions on them, with the standard library alone."""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
