"""Compares the answers of gpujoin.mode = force with those of stock PostgreSQL."""
