"""Errors, wording, checks on arrays and safe files: what every other layer uses."""
