"""Bytes to a typed table, with notes on what was done and what looks wrong."""
